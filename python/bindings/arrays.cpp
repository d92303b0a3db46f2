// Arrays, with NumPy's subscripts and slices.
#include <algorithm>

#include "convert.hpp"

namespace synth::python {
namespace {

py::tuple as_tuple(py::handle key) {
  return py::isinstance<py::tuple>(key) ? py::reinterpret_borrow<py::tuple>(key)
                                        : py::make_tuple(key);
}

bool names_element(const Array& array, const py::tuple& parts) {
  return std::ssize(parts) >= array.ndim() &&
         std::none_of(parts.begin(), parts.end(),
                      [](py::handle part) { return py::isinstance<py::slice>(part); });
}

Element element(const Array& array, const py::tuple& parts) { return array.at(to_terms(parts)); }

struct Vectors {
  Array array;

  [[nodiscard]] Element at(py::handle key) const {
    return array.vector_at(to_terms(as_tuple(key)));
  }
};

Array view(Array array, const py::tuple& parts) {
  int axis = 0;
  for (const py::handle part : parts) {
    if (!py::isinstance<py::slice>(part)) {
      array = array.take(to_term(part), axis);
      continue;
    }
    const py::object start = part.attr("start");
    const py::object stop = part.attr("stop");
    const auto step = part.attr("step").is_none() ? 1 : to_int64(part.attr("step"));
    if (!step) throw TypeError(caller().prefix("the step of a slice must be an int"));
    array = array.slice({to_optional_term(start), to_optional_term(stop), *step}, axis++, caller());
  }
  return array;
}

}  // namespace

Element to_element(const Array& array, py::handle key) { return element(array, as_tuple(key)); }

void bind_arrays(py::module_& module) {
  py::class_<Vectors>(module, "Vectors", "An array whose last subscript counts whole vectors.")
      .def("__getitem__",
           [](const Vectors& self, py::handle key) { return self.at(key).read(caller()); })
      .def("__setitem__", [](const Vectors& self, py::handle key,
                             py::handle value) { self.at(key).assign(to_term(value)); })
      .attr("__iter__") = py::none();
  py::class_<Array>(
      module, "Array",
      "An array parameter, a local array, a buffer of a stream, or a view of one of those.")
      .def_property_readonly("name", &Array::name, "The name that it was declared with.")
      .def_property_readonly(
          "dtype", [](const Array& self) { return from_dtype(self.dtype()); },
          "The type of the elements.")
      .def(
          "on_spu",
          [](const Array& self, py::handle number) { return self.on_spu(to_term(number)); },
          py::arg("number"),
          "The same local array in another SPU of the run, as an array in main memory.")
      .def_property_readonly(
          "vectors", [](const Array& self) { return Vectors{self}; },
          "`a.vectors[i, j]` is the j-th register of neighbouring elements in row i.")
      .def_property_readonly("ndim", &Array::ndim, "The number of axes.")
      .def_property_readonly(
          "size", [](const Array& self) { return self.size(caller()); },
          "The number of elements, as a staged value.")
      .def_property_readonly(
          "shape",
          [](const Array& self) {
            py::list extents;
            for (int axis = 0; axis < self.ndim(); ++axis)
              extents.append(self.shape(axis, caller()));
            return py::tuple(extents);
          },
          "A staged value for each axis.")
      .def_property_readonly(
          "address", [](const Array& self) { return self.address(caller()); },
          "Where the first element is: in the local store for an SPU's buffer or local array, and "
          "otherwise in main memory.")
      .def("__getitem__",
           [](const Array& self, py::handle key) {
             const py::tuple parts = as_tuple(key);
             return names_element(self, parts) ? py::cast(element(self, parts).read(caller()))
                                               : py::cast(view(self, parts));
           })
      .def(
          "__setitem__",
          [](const Array& self, py::handle key, py::handle value) {
            const py::tuple parts = as_tuple(key);
            if (!names_element(self, parts))
              throw SynthesisError(caller().prefix(
                  "only an element can be assigned; loop over the view with var_iter or vec_iter"));
            element(self, parts).assign(to_term(value));
          })
      .def("__iter__",
           [](const Array& /*self*/) {
             throw SynthesisError(
                 caller().prefix("an array exists only when the kernel runs; loop over it with "
                                 "var_iter or vec_iter"));
           })
      .def("__len__",
           [](const Array& /*self*/) {
             throw TypeError(caller().prefix(
                 "the length is known only when the kernel runs; write a.size or a.shape[0]"));
           })
      .def("__repr__", [](const Array& self) {
        return "<Array '" + self.name() + "' of " + std::string(name_of(self.dtype())) + ">";
      });
}

}  // namespace synth::python
