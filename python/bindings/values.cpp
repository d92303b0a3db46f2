// Expressions and variables, with Python's operators.
#include "convert.hpp"
#include "synth/kernel/operators.hpp"

namespace synth::python {
namespace {

using Binary = Expr (*)(const Term&, const Term&);
using Operator = std::pair<std::string, Binary>;

// clang-format off
std::vector<Operator> arithmetic() {
  return {{"add", Binary{operator+}}, {"sub", Binary{operator-}}, {"mul", Binary{operator*}},
          {"and", Binary{operator&}}, {"or", Binary{operator|}}, {"xor", Binary{operator^}},
          {"lshift", Binary{operator<<}}, {"rshift", Binary{operator>>}}, {"pow", power},
          {"truediv", true_divide}, {"floordiv", floor_divide}, {"mod", floor_mod}};
}
std::vector<Operator> comparisons() {
  return {{"lt", Binary{operator<}}, {"le", Binary{operator<=}}, {"gt", Binary{operator>}},
          {"ge", Binary{operator>=}}, {"eq", Binary{operator==}}, {"ne", Binary{operator!=}}};
}
// clang-format on

void add_binary(py::class_<Staged>& type, const std::string& name, Binary apply, bool reflected) {
  type.def(((reflected ? "__r" : "__") + name + "__").c_str(),
           [=](const Staged& self, py::handle other) {
             const auto term = try_term(other);
             if (!term) return py::reinterpret_borrow<py::object>(Py_NotImplemented);
             const Term own(self, term->where);
             return py::cast(reflected ? apply(*term, own) : apply(own, *term));
           });
}

void refuse(py::class_<Staged>& type, const char* name, const char* message) {
  type.def(name,
           [message](const Staged& /*self*/) { throw SynthesisError(caller().prefix(message)); });
}

/// NumPy's sqrt, exp and log call an object's method of that name, and its other functions end in
/// __array_wrap__. An __array_ufunc__ would catch them all, but slow `np.float32(2) * x`.
void refuse_numpy(py::class_<Staged>& type) {
  type.attr("__array_priority__") = 100.0;  // makes a NumPy scalar on the left defer to us
  const auto add = [&](const char* name, const std::string& remedy) {
    type.def(
        name,
        [remedy](const Staged& /*self*/, const py::args& /*rest*/) {
          throw TypeError(
              caller().prefix("NumPy's functions cannot take a staged value; write " + remedy));
        },
        "Raises a TypeError that says what to write in place of NumPy's function.");
  };
  for (const char* name : {"sqrt", "exp", "log"}) add(name, std::string("synth.") + name + "(x)");
  add("__array_wrap__", "an operator, or a function of synth");
}

void bind_staged(py::module_& module) {
  py::class_<Staged> type(module, "Staged", "An expression, a variable or an element.");
  for (const auto& [name, apply] : arithmetic()) {
    for (const bool reflected : {false, true}) add_binary(type, name, apply, reflected);
  }
  for (const auto& [name, apply] : comparisons()) add_binary(type, name, apply, false);
  refuse(type, "__bool__",
         "a staged value has no truth value, since it exists only when the kernel runs; write "
         "`with c.if_(...)` for if, & | ~ for and, or and not, and vmin or vmax for min or max");
  refuse(type, "__index__",
         "a staged value is no Python number, since it exists only when the kernel runs; write "
         "syn_range for range, and subscript an array of the stream");
  type.attr("__iter__") = py::none();
  type.attr("__hash__") = py::module_::import("builtins").attr("object").attr("__hash__");
  refuse_numpy(type);
  type.def("__neg__", [](const Staged& self) { return -Term(self, caller()); })
      .def("__pos__", [](const Staged& self) { return self.read(caller()); })
      .def("__invert__", [](const Staged& self) { return ~Term(self, caller()); })
      .def("__abs__",
           [](const Staged& self) {
             return abs({self, caller()});
           })
      .def("__getitem__", [](const Staged& self, py::handle lane) { return self[to_term(lane)]; })
      .def(
          "astype",
          [](const Staged& self, py::handle dtype) {
            return self.astype(to_dtype(dtype), caller());
          },
          py::arg("dtype"), "The value converted to another type.")
      .def(
          "view",
          [](const Staged& self, py::handle dtype) { return self.view(to_dtype(dtype), caller()); },
          py::arg("dtype"),
          "The same bits as another type. A vector's bytes are in the Cell's big-endian order.")
      .def_property_readonly(
          "dtype", [](const Staged& self) { return from_dtype(self.type().dtype); },
          "The type of the value, or of its lanes.")
      .def_property_readonly(
          "lanes", [](const Staged& self) { return self.type().lanes; }, "1 for a scalar.")
      .def("__repr__", [](py::handle self) {
        return "<" + type_name(self) + ": " + self.cast<const Staged&>().type().str() + ">";
      });
}

py::object stored_value(const Variable& variable) {
  const std::vector<Scalar> lanes = variable.stored();
  if (lanes.size() == 1) return from_scalar(lanes[0]);
  py::list numbers;
  for (const Scalar lane : lanes) numbers.append(from_scalar(lane));
  return py::module_::import("numpy").attr("array")(numbers, from_dtype(lanes[0].dtype));
}

}  // namespace

void bind_values(py::module_& module) {
  bind_staged(module);
  py::class_<Expr, Staged>(module, "Expr",
                           "A staged value, fixed where its expression was written.")
      .def_property(
          "v", [](const py::object& self) { return self; },
          [](const Expr& /*self*/, py::handle /*value*/) {
            throw SynthesisError(
                caller().prefix("an expression cannot be assigned to; write `a[i] = ...` for an "
                                "element, or make a variable with var"));
          },
          "The value itself.");

  py::class_<Place, Staged> place(module, "Place",
                                  "A variable or an element: something that `.v =` assigns to.");
  place.def_property(
      "v", [](const Place& self) { return self.read(caller()); },
      [](const Place& self, py::handle value) { self.assign(to_term(value)); },
      "Reading takes a snapshot, and assigning emits code.");
  place.def("__setitem__", [](const Place& self, py::handle lane, py::handle value) {
    const Term index = to_term(lane);
    self.assign({with_lane({self, index.where}, index, to_term(value)), index.where});
  });
  for (const auto& [name, function] : arithmetic()) {
    place.def(("__i" + name + "__").c_str(),
              [apply = function](const py::object& self, py::handle other) {
                const Term own = to_term(self);
                self.cast<const Place&>().assign({apply(own, to_term(other)), own.where});
                return self;
              });
  }
  py::class_<Variable, Place>(module, "Variable",
                              "A variable of the kernel, from `var` or `vector`.")
      .def_property_readonly("reg", &Variable::reg,
                             "Its register, as an operand of raw instructions.")
      .def(
          "store", [](const Variable& self) { self.store(caller()); },
          "Writes the variable to its backing store. With several workers, the first one does.")
      .def_property_readonly("value", stored_value, "What the last run left in the backing store.");
  const py::class_<Element, Place> element(module, "Element",
                                           "An array's element, or a vector of them, in a loop.");
}

}  // namespace synth::python
