// The C++ face of the synthesis language. The Python tests cover its logic in more depth.
#include <numeric>

#include "testing.hpp"

namespace synth::testing {

TEST_CASE("a copy of a variable is a new variable, and assignment emits") {
  const Processor proc({.engine = EACH_ENGINE()});
  ppc::InstructionStream c;
  Var<int> a(c, 11);
  Var<int> b = a;
  b = b + 20;
  const Var<int> sum = (a + b) * 10;
  a = sum;
  c.ret(a);
  CHECK(proc.execute<int>(c) == 420);
  STATIC_REQUIRE_FALSE(std::is_copy_constructible_v<Element>);
  STATIC_REQUIRE_FALSE(std::is_copy_assignable_v<Expr>);
}

TEST_CASE("a vector comes back as an array, and a literal stays weak") {
  const Processor proc({.engine = EACH_ENGINE()});
  Stream c(GENERATE(Isa::ppc, Isa::spu));
  const Vec<float> v(c, {1, 2, 3, 4});
  const Expr half = v * 0.5;
  CHECK(half.type().dtype == DType::float32);
  c.ret(half + c.param<float>("k"));
  CHECK(proc.execute<std::array<float, 4>>(c, 10) == std::array{10.5F, 11.0F, 11.5F, 12.0F});
  CHECK_ERROR(TypeError, proc.execute<float>(c, 10), "4 lanes");
}

TEST_CASE("parallel streams reach every element and no other") {
  const Processor proc({.engine = EACH_ENGINE(), .threads = 3});
  const int n_spus = GENERATE(1, 3, 8);
  spu::InstructionStream c;
  for (const auto& buffer :
       parallel(stream_buffer(c, c.array<std::int32_t>("data"), {.buffer_size = 1024}))) {
    for (auto x : unroll(vec_iter(c, buffer), 4)) x = x * x;
  }
  const Kernel square = proc.compile(c, {.n_spus = n_spus});
  for (const int length : {0, 1, 3, 255, 257, 260, 10007}) {
    std::vector<std::int32_t> values(length + 2);
    std::iota(values.begin(), values.end(), 5);
    std::vector<std::int32_t> expected = values;
    for (int i = 1; i <= length; ++i) expected[i] *= expected[i];
    square(std::span(values).subspan(1, length));
    CHECK(values == expected);
  }
}

TEST_CASE("a bound span takes no argument") {
  const Processor proc({.engine = EACH_ENGINE()});
  std::array<double, 3> values{1, 2, 3};
  ppc::InstructionStream c;
  for (auto x : var_iter(c, std::span(values))) x /= 4;
  proc.execute(c);
  CHECK(values == std::array{0.25, 0.5, 0.75});
}

TEST_CASE("each worker has its rank") {
  const Processor proc({.engine = EACH_ENGINE()});
  spu::InstructionStream c;
  c.ret(c.rank() * 10 + c.n_workers());
  CHECK(proc.execute<std::vector<int>>(c, {.n_spus = 3}) == std::vector{3, 13, 23});
}

TEST_CASE("an error names the line that caused it") {
  const Processor proc;
  ppc::InstructionStream c;
  const std::string line = "kernels_test.cpp:" + std::to_string(__LINE__ + 1);
  for ([[maybe_unused]] const auto& i : syn_iter(c, 3)) break;
  CHECK_ERROR(SynthesisError, proc.execute(c), line + ": this synthetic loop was left");

  ppc::InstructionStream raw;
  raw.add(ppc::bdnz(raw.label("top")));
  CHECK_ERROR(SynthesisError, raw.words(), "label 'top'");
}

TEST_CASE("/ and % truncate, and a divisor of 0 gives 0") {
  const Processor proc({.engine = EACH_ENGINE()});
  Stream c(GENERATE(Isa::ppc, Isa::spu));
  const Vec<int> a(c, {-7, 7, 5, INT32_MIN});
  const Vec<int> b(c, {2, -2, 0, -1});
  const Vec<int> quotient = a / b;
  quotient.store();
  const Var<int> floored = floor_divide(a[0], 2) * 10 + a[0] / 2;
  floored.store();
  c.ret(a % b);
  CHECK(proc.execute<std::array<int, 4>>(c) == std::array{-1, 1, 0, 0});
  CHECK(quotient.value() == std::array{-3, -3, 0, INT32_MIN});
  CHECK(floored.value() == -43);
}

TEST_CASE("branches, loops and subroutines") {
  const Processor proc({.engine = EACH_ENGINE()});
  Stream c(GENERATE(Isa::ppc, Isa::spu));
  const auto collatz = subroutine<int>(c, [&](const Expr& start) {
    Var<int> n = start;
    Var<int> steps(c);
    c.while_([&] { return n != 1; },
             [&] {
               c.if_(n & 1, [&] { n = 3 * n + 1; }).else_([&] { n >>= 1; });
               steps += 1;
             });
    return steps;
  });
  auto total = var(c, 0);
  for (const auto& i : syn_range(c, 25, 99)) {
    c.if_(i == 26, [&] { c.continue_(); });
    c.if_(!(i < 28), [&] { c.break_(); });
    total += collatz(i);
  }
  c.ret(total);
  CHECK(proc.execute<int>(c) == 23 + 111);
}

TEST_CASE("subscripts, slices and local arrays") {
  const Processor proc({.engine = EACH_ENGINE()});
  Stream c(GENERATE(Isa::ppc, Isa::spu));
  const Array grid = c.array<std::int16_t>("grid", 2);
  const Array sums = c.local_array<int>("sums", {3});
  for (const auto& i : syn_range(c, grid.shape(0))) {
    for (const auto& j : syn_range(c, grid.shape(1))) sums[j] += grid(i, j);
  }
  const auto negate = subroutine<>(c, [&] {
    for (auto x : var_iter(c, grid.take(-1).slice({.start = 1}))) x = -x;
  });
  negate();
  c.ret(sums[vector(c, {2, 0})]);
  std::array<std::int16_t, 6> values{1, 2, 3, 40, 50, 60};
  ArrayView view{std::span(values)};
  view.axes = {{2, 6}, {3, 2}};
  CHECK(proc.execute<std::array<int, 2>>(c, view) == std::array{63, 41});
  CHECK(values == std::array<std::int16_t, 6>{1, 2, 3, 40, -50, -60});
  view.axes = {{1, 8}, {4, 2}};
  CHECK_ERROR(Fault, proc.execute(c, view), "index 3 is outside array 'sums'");
}

TEST_CASE("functions of vectors") {
  const Processor proc({.engine = EACH_ENGINE()});
  spu::InstructionStream c;
  const std::array<int, 3> table{10, 20, 30};
  const Vec<int> v(c, {1, 4, 9, 16});
  const Expr roots = sqrt(v.astype(DType::float32)).astype(DType::int32);
  const Expr found = lookup(std::span(table), shuffle(roots, {3, 2, 1, 0}));
  c.ret(with_lane(found, 0, popcount(v[2])) + ex(spu::rotmi, v, -2));
  CHECK(proc.execute<std::array<int, 4>>(c) == std::array{2, 1, 32, 24});
}

TEST_CASE("workers reduce, and see each other's writes after a parallel loop") {
  const Processor proc({.engine = EACH_ENGINE(), .threads = 3});
  Stream c(GENERATE(Isa::ppc, Isa::spu));
  std::vector<int> values(20'011, 1);
  const Array a = c.array(std::span(values));
  Vec<std::int64_t, 4> total(c);
  for ([[maybe_unused]] const auto& turn : syn_iter(c, 3)) {
    for (auto x : parallel(vec_iter(c, a))) x += 1;
    c.single([&] { a[-1] += 100; });
    for (const auto& x : parallel(vec_iter(c, a.slice({.start = 5000})))) total += x;
  }
  c.ret(reduce_add(total));
  RunOptions options;
  (c.isa() == Isa::spu ? options.n_spus : options.n_threads) = 6;
  CHECK(proc.execute<std::vector<int>>(c, options) == std::vector(6, 15'011 * 9 + 600));
}

TEST_CASE("a listing can show source lines, and an unused expression is named") {
  ppc::InstructionStream c;
  const auto x = var(c, 1);
  const std::string line = "kernels_test.cpp:" + std::to_string(__LINE__ + 1);
  static_cast<void>(x + 1);
  c.ret(x * 12345);
  const std::vector<std::string> warnings = c.take_warnings();
  REQUIRE(warnings.size() == 1);
  CHECK(warnings[0].find(line + ": this expression is never used") != std::string::npos);
  CHECK(c.listing(true).find(": c.ret(x * 12345);\n") != std::string::npos);
}

}  // namespace synth::testing
