// Functions of staged values.
#include "define.hpp"
#include "synth/kernel/operators.hpp"

namespace synth::python {

void bind_functions(py::module_& module) {
  using namespace py::literals;
  define(module, "vmadd", vmadd, "x"_a, "y"_a, "z"_a, "x * y + z. Floats are rounded once.");
  define(module, "vmin", vmin, "a"_a, "b"_a, "The lesser, as numpy.minimum.");
  define(module, "vmax", vmax, "a"_a, "b"_a, "The greater, as numpy.maximum.");
  define(module, "selb", selb, "mask"_a, "a"_a, "b"_a,
         "a where the mask is true, and b elsewhere.");
  define(module, "sqrt", synth::sqrt, "x"_a, "The square root.");
  define(module, "exp", synth::exp, "x"_a, "e to the power of x.");
  define(module, "log", synth::log, "x"_a, "The natural logarithm.");
  define(module, "popcount", popcount, "x"_a, "The number of one bits, in the type of x.");
  define(module, "reduce_add", reduce_add, "vector"_a,
         "The sum of the lanes. For integers it has 64 bits.");
  define(module, "reduce_min", reduce_min, "vector"_a, "The least lane.");
  define(module, "reduce_max", reduce_max, "vector"_a, "The greatest lane.");
  define(module, "reduce_any", reduce_any, "vector"_a, "Whether any lane is true.");
  define(module, "reduce_all", reduce_all, "vector"_a, "Whether every lane is true.");
  define(module, "with_lane", with_lane, "vector"_a, "lane"_a, "value"_a,
         "The vector with one lane replaced.");
  module.def(
      "shuffle",
      [](py::handle a, const std::vector<int>& lanes) { return shuffle(to_term(a), lanes); }, "a"_a,
      "lanes"_a, "Lane i is lane lanes[i] of a.");
  module.def(
      "shuffle",
      [](py::handle a, py::handle b, const std::vector<int>& lanes) {
        return shuffle(to_term(a), to_term(b), lanes);
      },
      "a"_a, "b"_a, "lanes"_a, "Lane i is lane lanes[i] of a followed by b.");
  module.def(
      "lookup",
      [](py::handle table, py::handle indices) { return lookup(to_view(table), to_term(indices)); },
      "table"_a, "indices"_a,
      "table[i] for each lane i, or 0 where there is none. The table is copied into the code, and "
      "has up to 256 entries.");
}

}  // namespace synth::python
