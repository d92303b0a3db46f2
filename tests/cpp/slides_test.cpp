// Every example of the talk "Synthetic Programming on the Cell BE", up to its stream buffers.
// tests/python/test_slides.py has the same ones, and compares its words with those printed here.
#include <fmt/format.h>

#include <cstdlib>
#include <numeric>

#include "testing.hpp"

namespace synth::testing {
namespace {

using Words = std::array<int, 4>;

/// Runs the slide on each engine, and shows its words if they are asked for.
class Slide {
 public:
  Slide(std::string name, Isa isa) : c(isa), name_(std::move(name)) {}

  template <class T = void>
  T run(const RunOptions& options = {}, const auto&... arguments) const {
    if (std::getenv("SYNTH_PRINT_WORDS") != nullptr) {
      fmt::print("{} {} {}\n", name_, c.isa() == Isa::spu ? "spu" : "ppc",
                 fmt::join(c.words(), " "));
    }
    return proc.execute<T>(c, options, arguments...);
  }

  Processor proc{{.engine = EACH_ENGINE()}};
  Stream c;

 private:
  std::string name_;
};

Isa each_isa() { return GENERATE(Isa::ppc, Isa::spu); }

template <class T>
std::vector<T> arange(std::size_t count) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), T{});
  return values;
}

}  // namespace

TEST_CASE("slide: 31 + 11", "[slides]") {
  Slide s("answer", Isa::ppc);
  s.c.add(ppc::addi(ppc::gp_return, 0, 31));
  s.c.add(ppc::addi(ppc::gp_return, ppc::gp_return, 11));
  CHECK(s.run<int>() == 42);
}

TEST_CASE("slide: add/reduce by hand", "[slides]") {
  using namespace ppc;
  Slide s("raw_reduce", Isa::ppc);
  s.c.add(mtctr(r4));
  s.c.add(mr(r5, r3));
  s.c.add(addi(r3, 0, 0));
  const int start = s.c.add(lwz(r6, 0, r5));
  s.c.add(add(r3, r3, r6));
  const int next = s.c.add(addi(r5, r5, 4)) + 1;
  s.c.add(bdnz(-(next - start) * 4));
  const auto values = arange<int>(100'000);
  CHECK(s.run<std::int64_t>({}, std::span(values), values.size()) == 4'999'950'000);
}

TEST_CASE("slide: parameters and results", "[slides]") {
  Slide s("parameters", Isa::ppc);
  s.c.add(ppc::add(ppc::gp_return, ppc::r3, ppc::r4));
  s.c.add(ppc::fadd(ppc::fp_return, ppc::f1, ppc::f1));
  CHECK(s.run<int>({}, 31, 11) == 42);
  CHECK(s.run<double>({}, 31, 11, 0.6) == 1.2);
}

TEST_CASE("slide: threads are suspended, resumed, stopped and joined", "[slides]") {
  Slide s("threads", Isa::ppc);
  const Expr n = s.c.param<std::int64_t>("n");
  auto i = var(s.c, 0);
  s.c.while_([&] { return i != n; }, [&] { i += 1; });
  s.c.ret(i);
  CHECK(s.run<int>({}, 42) == 42);
  const Kernel kernel = s.proc.compile(s.c);
  Thread endless = kernel.start(std::array<Argument, 1>{-1}).front();
  Thread brief = kernel.start(std::array<Argument, 1>{1000}).front();
  brief.suspend();
  brief.resume();
  endless.stop();
  CHECK(brief.join().as<int>() == 1000);
}

TEST_CASE("slide: an SPU's stop code", "[slides]") {
  Slide s("stop", Isa::spu);
  s.c.add(spu::stop(7));
  CHECK(s.run<int>() == 7);
  for (Thread& thread : s.proc.compile(s.c, {.n_spus = 8}).start())
    CHECK(thread.join().as<int>() == 7);
}

TEST_CASE("slide: scalar variables", "[slides]") {
  Slide s("variables", Isa::ppc);
  var(s.c, 0);
  const Var<double> b(s.c, 1.2);
  var(s.c, 4, {}, ppc::gp_return);
  b.store();
  CHECK(s.run<int>() == 4);
  CHECK(b.value() == 1.2);
}

TEST_CASE("slide: vector variables", "[slides]") {
  Slide s("vectors", each_isa());
  const Vec<int> a(s.c, 1);
  const auto b = vector(s.c, {1, 2, 3, 4});
  s.c.add(s.c.isa() == Isa::spu ? spu::a(a.reg(), a.reg(), b.reg())
                                : vmx::vadduwm(a.reg(), a.reg(), b.reg()));
  a.store();
  s.run();
  CHECK(a.value() == Words{2, 3, 4, 5});
}

TEST_CASE("slide: a scalar expression", "[slides]") {
  Slide s("scalar_expression", Isa::ppc);
  const auto a = var(s.c, 11);
  const auto b = var(s.c, 31);
  auto c = var(s.c, 0, {}, ppc::gp_return);
  c = (a + b) * 10;
  CHECK(s.run<int>() == 420);
}

TEST_CASE("slide: vector expressions", "[slides]") {
  Slide s("vector_expressions", each_isa());
  const auto a = vector(s.c, {2, 3, 4, 5});
  const auto b = vector(s.c, {3, 3, 3, 3});
  Vec<int> c(s.c, 0);
  c = vmin(a, b) * b + 10;
  c.store();
  s.c.ret(selb(a < b, a, b));
  CHECK(s.run<Words>() == Words{2, 3, 3, 3});
  CHECK(c.value() == Words{16, 19, 19, 19});
}

TEST_CASE("slide: nested loops", "[slides]") {
  Slide s("nested", each_isa());
  auto a = var(s.c, 0);
  for (const auto& i : syn_iter(s.c, 5)) {
    for (const auto& j : syn_iter(s.c, 5)) a = a + i + j;
  }
  s.c.ret(a);
  CHECK(s.run<int>() == 100);
}

TEST_CASE("slide: a count and a range", "[slides]") {
  const bool stepped = GENERATE(false, true);
  Slide s(stepped ? "range" : "count", each_isa());
  auto a = var(s.c, 0);
  for (const auto& i : stepped ? syn_range(s.c, 10, 20, 2) : syn_iter(s.c, 20)) a = a + i;
  s.c.ret(a);
  CHECK(s.run<int>() == (stepped ? 70 : 190));
}

TEST_CASE("slide: array iterators", "[slides]") {
  const bool simd = GENERATE(false, true);
  Slide s(simd ? "vec_iter" : "var_iter", each_isa());
  const auto a = arange<int>(32);
  auto sum = simd ? vector(s.c, 0) : var(s.c, 0);
  for (const auto& i : simd ? vec_iter(s.c, std::span(a)) : var_iter(s.c, std::span(a)))
    sum = sum + i;
  s.c.ret(simd ? reduce_add(sum) : sum.read());
  CHECK(s.run<int>() == 496);
}

TEST_CASE("slide: zip, unroll and parallel", "[slides]") {
  const std::string name = GENERATE("zip", "unroll", "parallel");
  Slide s(name, each_isa());
  const auto in = arange<float>(4099);
  std::vector<float> out(in.size());
  const auto xs = vec_iter(s.c, s.c.array<float>("X"));
  const auto ys = vec_iter(s.c, s.c.array<float>("Y"));
  const auto zs = vec_iter(s.c, s.c.array<float>("Z"));
  const auto all = zip_iter(s.c, xs, ys, zs, vec_iter(s.c, s.c.array<float>("R")));
  for (auto [x, y, z, r] : name == "zip" ? all : name == "unroll" ? unroll(all, 3) : parallel(all))
    r = vmadd(x, y, z);
  RunOptions options;
  (s.c.isa() == Isa::spu ? options.n_spus : options.n_threads) = name == "parallel" ? 2 : 1;
  const std::vector<float> twos(in.size(), 2);
  s.run(options, std::span(in), std::span(twos), std::span(in), std::span(out));
  CHECK(std::ranges::equal(in, out, [](float x, float r) { return r == x * 2 + x; }));
}

TEST_CASE("slide: stream buffers", "[slides]") {
  Slide s("stream", Isa::spu);
  auto data = arange<int>(10'007);
  for (const auto& buffer : parallel(stream_buffer(
           s.c, std::span(data), {.buffer_size = 1024, .double_buffered = true, .save = true}))) {
    for (auto x : vec_iter(s.c, buffer)) x = x * x;
  }
  s.run({.n_spus = 4});
  CHECK(std::ranges::equal(arange<int>(data.size()), data,
                           [](int x, int square) { return square == x * x; }));
}

}  // namespace synth::testing
