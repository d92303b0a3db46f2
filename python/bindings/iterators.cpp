// Synthetic loops as Python iterators that yield once.
#include "synth/kernel/iterators.hpp"

#include "choices.hpp"
#include "convert.hpp"

namespace synth::python {
namespace {

using namespace py::literals;

struct Loop {
  Iterator iterator;
  bool zipped = false;  // yields a tuple, even of one
};

class Cursor {
 public:
  explicit Cursor(Loop loop) : loop_(std::move(loop)) {}

  py::object next() {
    if (++calls_ == 2) loop_.iterator.close();
    if (calls_ > 1) throw py::stop_iteration();
    py::list items;
    for (Iterator::Item& item : loop_.iterator.open()) {
      items.append(std::visit([](auto& value) { return py::cast(std::move(value)); }, item));
    }
    return loop_.zipped ? py::tuple(items) : py::object(items[0]);
  }

 private:
  Loop loop_;
  int calls_ = 0;
};

Array to_array(Stream& c, py::handle array) {
  return py::isinstance<Array>(array) ? array.cast<Array>() : c.array(to_view(array), caller());
}

const Loop& to_loop(py::handle loop, const char* taker) {
  if (py::isinstance<Loop>(loop)) return loop.cast<const Loop&>();
  throw TypeError(caller().prefix(
      std::string(taker) +
      " takes synthetic iterators, such as syn_range(c, n) or var_iter(c, a), not " +
      type_name(loop)));
}

Loop range(Stream& c, py::handle start, py::handle stop, py::handle stride) {
  const auto known = to_int64(stride);
  if (!known) {
    throw TypeError(
        caller().prefix("the step of a loop must be an int, not " + type_name(stride) +
                        "; for a staged step, count the trips and multiply, or use while_"));
  }
  const std::int64_t step = *known;
  const Term first = to_term(start);
  return {stop.is_none() ? syn_range(c, 0, first, step) : syn_range(c, first, to_term(stop), step)};
}

constexpr Choices<Schedule, 3> schedules{"schedule",
                                         {{{"static", Schedule::static_},
                                           {"dynamic", Schedule::dynamic},
                                           {"guided", Schedule::guided}}}};

Loop zip(Stream& c, const py::args& loops) {
  std::vector<Iterator> parts;
  for (const py::handle loop : loops) parts.push_back(to_loop(loop, "zip_iter").iterator);
  return {{c, parts, caller()}, true};
}

}  // namespace

void bind_iterators(py::module_& module) {
  py::class_<Cursor>(module, "_Cursor")
      .def("__next__", &Cursor::next)
      .def("__iter__", [](const py::object& self) { return self; });
  py::class_<Loop>(module, "Loop",
                   "A synthetic loop. A `for` over it runs its body once, to record it.")
      .def("__iter__", [](const Loop& loop) { return Cursor(loop); });

  module.def(
      "syn_iter",
      [](Stream& c, py::handle count) { return range(c, count, py::none(), py::int_(1)); }, "c"_a,
      "count"_a, "0, 1, ... count - 1.");
  module.def("syn_range", range, "c"_a, "start"_a, "stop"_a = py::none(), "step"_a = 1,
             "As `range`. The bounds may be staged.");
  module.def(
      "var_iter",
      [](Stream& c, py::handle array) { return Loop{var_iter(c, to_array(c, array), caller())}; },
      "c"_a, "array"_a, "Each element in turn. An ndarray is bound to the kernel.");
  module.def(
      "vec_iter",
      [](Stream& c, py::handle array) { return Loop{vec_iter(c, to_array(c, array), caller())}; },
      "c"_a, "array"_a,
      "A vector of elements at a time. Lanes past the end stay out of stores and outer variables.");
  module.def(
      "stream_buffer",
      [](Stream& c, py::handle array, std::optional<int> buffer_size, bool double_buffered,
         std::optional<bool> save) {
        return Loop{
            stream_buffer(c, to_array(c, array), {buffer_size, double_buffered, save}, caller())};
      },
      "c"_a, "array"_a, "buffer_size"_a = py::none(), "double"_a = true, "save"_a = py::none(),
      "Moves an array through an SPU's local store, `buffer_size` bytes at a time. By default a "
      "buffer is saved if the body writes to it.");
  module.def(
      "zip_iter", zip, "c"_a,
      "Steps the iterators together. Arrays must have equal lengths; a range ends the loop early.");
  module.def(
      "unroll",
      [](py::handle it, int n) {
        const Loop& loop = to_loop(it, "unroll");
        return Loop{unroll(loop.iterator, n), loop.zipped};
      },
      "it"_a, "n"_a, "Repeats the body n times in each trip around the loop.");
  module.def(
      "parallel",
      [](py::handle it, const std::string& schedule, std::optional<int> chunk) {
        const Loop& loop = to_loop(it, "parallel");
        return Loop{parallel(loop.iterator, {schedules.value_of(schedule), chunk.value_or(0)}),
                    loop.zipped};
      },
      "it"_a, "schedule"_a = "static", "chunk"_a = py::none(),
      "Shares the iterations among the workers: 'static', 'dynamic' or 'guided', in chunks of that "
      "many steps.");
  module.def(
      "simdize",
      [](py::handle it, bool reorder) {
        const Loop& loop = to_loop(it, "simdize");
        return Loop{simdize(loop.iterator, reorder), loop.zipped};
      },
      "it"_a, py::kw_only(), "reorder"_a = false,
      "Runs a loop over scalars on vectors, with the same result. With `reorder`, a float "
      "reduction may be combined in another order.");
  module.def(
      "sections",
      [](Stream& c, const py::args& functions) {
        std::vector<std::function<void()>> bodies;
        for (const py::handle function : functions) bodies.emplace_back([function] { function(); });
        sections(c, bodies, caller());
      },
      "c"_a, "Calls each function once, to record code that one of the workers runs.");
}

}  // namespace synth::python
