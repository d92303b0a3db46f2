// Expressions, variables and elements, with Python's operators.
#include "convert.hpp"
#include "synth/kernel/operators.hpp"

namespace synth::python {
namespace {

using Binary = Expr (*)(const Term&, const Term&);

struct Operator {
  const char* name;
  Binary apply;
};

constexpr std::array<Operator, 7> operators{
    {{"add", operator+ },
      {"sub", operator- },
       {"mul", operator* }, {"truediv", true_divide},
        {"and", operator& }, {"or", operator| }, {"xor", operator^ } } };

py::object not_implemented() { return py::reinterpret_borrow<py::object>(Py_NotImplemented); }

template <class Staged>
void add_operators(py::class_<Staged>& type) {
  for (const auto& [name, function] : operators) {
    for (const bool reflected : {false, true}) {
      type.def(((reflected ? "__r" : "__") + std::string(name) + "__").c_str(),
               [reflected, apply = function](const Staged& self, py::handle other) {
                 const Term own(self, caller());
                 const auto term = try_term(other);
                 return !term ? not_implemented()
                              : py::cast(reflected ? apply(*term, own) : apply(own, *term));
               });
    }
  }
  for (const char* name : {"__eq__", "__ne__", "__bool__"}) {
    type.def(name, [](const Staged& /*self*/, const py::args& /*other*/) {
      throw SynthesisError(caller().prefix(
          "a staged value has no truth value: it exists only when the kernel runs"));
    });
  }
  type.attr("__hash__") = py::module_::import("builtins").attr("object").attr("__hash__");
  type.attr("__array_ufunc__") = py::none();  // makes a NumPy scalar on the left defer to us
  type.def("__neg__", [](const Staged& self) { return -Term(self, caller()); })
      .def("__invert__", [](const Staged& self) { return ~Term(self, caller()); })
      .def(
          "astype",
          [](const Staged& self, py::handle dtype) {
            return self.astype(to_dtype(dtype), caller());
          },
          py::arg("dtype"), "The value converted to another type.")
      .def_property_readonly(
          "dtype", [](const Staged& self) { return from_dtype(self.type().dtype); },
          "The type of the value, or of its lanes.")
      .def_property_readonly(
          "lanes", [](const Staged& self) { return self.type().lanes; }, "1 for a scalar.")
      .def("__repr__", [](py::handle self) {
        return "<" + type_name(self) + ": " + self.cast<const Staged&>().type().str() + ">";
      });
}

}  // namespace

void bind_values(py::module_& module) {
  py::class_<Expr> expr(module, "Expr", "A staged value, fixed where its expression was written.");
  add_operators(expr);

  py::class_<Place> place(module, "Place",
                          "A variable or an element: something that `.v =` assigns to.");
  add_operators(place);
  place.def_property(
      "v", [](const Place& self) { return self.value(caller()); },
      [](const Place& self, py::handle value) { self.assign(to_term(value)); },
      "Reading takes a snapshot, and assigning emits code.");
  for (const auto& [name, function] : operators) {
    place.def(("__i" + std::string(name) + "__").c_str(),
              [apply = function](const py::object& self, py::handle other) {
                const Term own = to_term(self);
                self.cast<const Place&>().assign({apply(own, to_term(other)), own.where});
                return self;
              });
  }
  py::class_<Variable, Place>(module, "Variable",
                              "A variable of the kernel, from `var` or `vector`.")
      .def_property_readonly("reg", &Variable::reg,
                             "Its register, as an operand of raw instructions.");
  const py::class_<Element, Place> element(module, "Element",
                                           "An array's element, or a vector of them, in a loop.");

  py::class_<Array>(module, "Array", "An array parameter, or a buffer of a stream.")
      .def_property_readonly("name", &Array::name, "The parameter's name.")
      .def_property_readonly(
          "dtype", [](const Array& self) { return from_dtype(self.dtype()); },
          "The type of the elements.")
      .def_property_readonly(
          "size", [](const Array& self) { return self.size(caller()); },
          "The number of elements, as a staged value.")
      .def("__repr__", [](const Array& self) {
        return "<Array '" + self.name() + "' of " + std::string(name_of(self.dtype())) + ">";
      });

  module.def(
      "vmadd",
      [](py::handle x, py::handle y, py::handle z) {
        const std::array terms{to_term(x), to_term(y), to_term(z)};
        return vmadd(terms[0], terms[1], terms[2]);
      },
      py::arg("x"), py::arg("y"), py::arg("z"), "x * y + z. Floats are rounded once.");
}

}  // namespace synth::python
