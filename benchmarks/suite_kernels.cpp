// The suite's kernels, built and called from C++. suite.py hands over the arrays.
#include <chrono>
#include <map>
#include <synth/synth.hpp>

namespace {

using namespace synth;
using std::int32_t, std::int64_t, std::uint32_t;
using Arrays = std::vector<Array>;

/// A stream for one target, with the loops and variables that suit it.
struct Writer {
  std::string target;
  Stream c{target == "SPU" ? Isa::spu : Isa::ppc};

  auto each(const auto&... arrays) {
    auto loop = zip_iter(c, (target == "PPE" ? var_iter(c, arrays) : vec_iter(c, arrays))...);
    return target == "SPU" ? parallel(loop) : loop;
  }
  Variable total(const Term& value, DType dtype) {
    return target == "PPE" ? var(c, value, dtype) : vector(c, value, {dtype, 4});
  }
  Expr whole(const Variable& total, Expr (*reduce)(const Term&) = reduce_add) const {
    return target == "PPE" ? total.read() : reduce(total);
  }
};

using Build = std::function<void(Writer&, const Arrays&)>;

Build unary(Expr (*formula)(const Expr&)) {
  return [=](Writer& w, const Arrays& a) {
    for (auto [x, out] : w.each(a[0], a[1])) out = formula(x.read());
  };
}

Build binary(Expr (*formula)(const Expr&, const Expr&)) {
  return [=](Writer& w, const Arrays& a) {
    for (auto [x, y, out] : w.each(a[0], a[1], a[2])) out = formula(x.read(), y.read());
  };
}

Build summing(Expr (*term)(const Expr&), DType dtype) {
  return [=](Writer& w, const Arrays& a) {
    Variable total = w.total(0, dtype);
    for (auto x : w.each(a[0])) total += term(x.read());
    w.c.ret(w.whole(total).astype(dtype));
  };
}

void dot(Writer& w, const Arrays& a) {
  Variable total = w.total(0, a[0].dtype());
  for (auto [x, y] : w.each(a[0], a[1])) total += x * y;
  w.c.ret(w.whole(total).astype(a[0].dtype()));
}

void min_max(Writer& w, const Arrays& a) {
  Variable least = w.total(INT32_MAX, DType::int32);
  Variable most = w.total(INT32_MIN, DType::int32);
  for (auto x : w.each(a[0])) {
    least = vmin(least, x);
    most = vmax(most, x);
  }
  w.c.ret(w.whole(most, reduce_max) - w.whole(least, reduce_min));
}

Expr horner(const Expr& x) {
  return (((((((x * 0.5 + 1.5) * x + 0.25) * x + 2) * x + 0.75) * x + 3) * x + 1.25) * x + 4) * x +
         1;
}

Expr mix(const Expr& x) {
  const auto fold = [](const Expr& y) { return y ^ (y >> 16); };
  return fold(fold(fold(x) * 0x45D9F3B) * 0x45D9F3B);
}

void stencil(Writer& w, const Arrays& a) {
  for (auto [left, middle, right, x] :
       w.each(a[0].slice({0, -2}), a[0].slice({1, -1}), a[0].slice({2}), a[1].slice({0, -2})))
    x = (left + middle + right) * 0.25;
}

void histogram(Writer& w, const Arrays& a) {
  for (auto x : w.each(a[0])) a[1][x] += 1;
}

void crc(Writer& w, const Arrays& a) {
  Var<uint32_t> state(w.c, 0xFFFFFFFF);
  for (auto x : w.each(a[0])) state = a[1][(state ^ x) & 0xFF] ^ (state >> 8);
  w.c.ret(state);
}

void mandelbrot(Writer& w, const Arrays& a) {
  for (auto [real, imaginary, out] : w.each(a[0], a[1], a[2])) {
    const Expr cx = real.read();
    const Expr cy = imaginary.read();
    Variable x = var(w.c, cx);
    Variable y = var(w.c, cy);
    Var<int32_t> steps(w.c);
    w.c.while_([&] { return (steps < 32) & (x * x + y * y <= 4); },
               [&] {
                 const Expr next = x * x - y * y + cx;
                 y = 2 * x * y + cy;
                 x = next;
                 steps += 1;
               });
    out = steps;
  }
}

void matmul(Writer& w, const Arrays& a) {
  for (const auto& i : syn_iter(w.c, a[0].shape(0))) {
    for (const auto& k : syn_iter(w.c, a[0].shape(1))) {
      const Expr factor = a[0](i, k).read();
      for (auto [x, y] : w.each(a[1].take(k), a[2].take(i))) y += factor * x;
    }
  }
}

void sort(Writer& w, const Arrays& a) {
  Stream& c = w.c;
  const Array& out = a[1];
  for (auto [x, y] : w.each(a[0], out)) y = x;
  Variable gap = var(c, out.size());
  c.while_([&] { return gap > 1; },
           [&] {
             gap = vmax(gap * 3 >> 3, 1);
             for (const auto& i : syn_range(c, gap, out.size())) {
               const Expr value = out[i].read();
               Variable j = var(c, i);
               c.while_([&] { return j >= gap; },
                        [&] {
                          const Expr other = out[j - gap].read();
                          c.if_(other <= value, [&] { c.break_(); });
                          out[j] = other;
                          j -= gap;
                        });
               out[j] = value;
             }
           });
}

const std::map<std::string, Build> builds{
    {"sum", summing([](const Expr& x) { return x; }, DType::int64)},
    {"min_max", min_max},
    {"dot", dot},
    {"float_dot", dot},
    {"saxpy", binary([](const Expr& x, const Expr& y) { return 2.5 * x + y; })},
    {"polynomial", unary(horner)},
    {"clip", unary([](const Expr& x) { return vmin(vmax(x, 0.25), 0.75); })},
    {"stencil", stencil},
    {"bytes", binary([](const Expr& x, const Expr& y) { return (x >> 1) + (y ^ 3); })},
    {"popcount", summing([](const Expr& x) { return popcount(x); }, DType::uint32)},
    {"hash", unary(mix)},
    {"histogram", histogram},
    {"crc", crc},
    {"mandelbrot", mandelbrot},
    {"matmul", matmul},
    {"sort", sort},
};

struct Call {
  Kernel kernel;
  std::vector<Argument> arguments;
};

}  // namespace

/// A contiguous array, with no columns if it has one axis.
struct Given {
  std::byte* data;
  int64_t dtype;
  std::size_t rows;
  std::size_t columns;
};

extern "C" {

/// Null if there is no such kernel.
void* prepare(const char* name, const char* target, bool interprets, const Given* given,
              int count) {
  if (!builds.contains(name)) return nullptr;
  Writer w{target};
  Arrays arrays;
  std::vector<Argument> arguments;
  for (const Given& each : std::span(given, count)) {
    ArrayView view;
    view.data = each.data;
    view.dtype = static_cast<DType>(each.dtype);
    view.writable = true;
    const std::ptrdiff_t size = size_of(view.dtype);
    view.axes = {{each.rows, size}};
    if (each.columns != 0)
      view.axes = {{each.rows, size * static_cast<std::ptrdiff_t>(each.columns)},
                   {each.columns, size}};
    arrays.push_back(
        w.c.array("a" + std::to_string(arrays.size()), view.dtype, each.columns != 0 ? 2 : 1));
    arguments.emplace_back(view);
  }
  builds.at(name)(w, arrays);
  const Processor processor({.engine = interprets ? Engine::interpreter : Engine::jit});
  RunOptions options;
  if (w.target == "SPU") options.n_spus = 8;
  return new Call{processor.compile(w.c, options), arguments};
}

/// Returns the time for each call, and sets `result` to the last one's, if it has any.
double run(void* prepared, int calls, double* result) {
  const Call& call = *static_cast<Call*>(prepared);
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) {
    const Result first = call.kernel.run(call.arguments).front();
    if (first.lanes != 0) *result = first.lane(0).as<double>();
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
}

void release(void* prepared) { delete static_cast<Call*>(prepared); }
}
