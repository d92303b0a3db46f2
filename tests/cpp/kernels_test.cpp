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

TEST_CASE("nested loops and ranges count on both processors") {
  const Processor proc({.engine = EACH_ENGINE()});
  Stream c(GENERATE(Isa::ppc, Isa::spu));
  auto a = var(c, 0);
  for (const auto& i : syn_iter(c, 5)) {
    for (const auto& j : syn_iter(c, 5)) a = a + i + j;
  }
  for (const auto& i : syn_range(c, 10, 20, 2)) a += i;
  c.ret(a);
  CHECK(proc.execute<int>(c) == 170);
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

}  // namespace synth::testing
