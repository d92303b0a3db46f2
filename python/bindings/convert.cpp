#include "convert.hpp"

#include <cstring>

#include "gil.hpp"

namespace synth::python {
namespace {

std::optional<DType> find_dtype(const py::dtype& dtype) {
  const auto size = static_cast<std::size_t>(dtype.itemsize());
  switch (dtype.kind()) {
    case 'b': return DType::boolean;
    case 'i': return integer_dtype(size, true);
    case 'u': return integer_dtype(size, false);
    case 'f':
      if (size == 4 || size == 8) return size == 4 ? DType::float32 : DType::float64;
      [[fallthrough]];
    default: return std::nullopt;
  }
}

Scalar from_int(py::handle number, bool weak) {
  int overflow = 0;
  const long long value = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
  if (overflow == 0) return Scalar::of(value, weak);
  const unsigned long long large = PyLong_AsUnsignedLongLong(number.ptr());
  if (PyErr_Occurred() == nullptr) return Scalar::of(large, weak);
  PyErr_Clear();
  throw ValueError("the integer does not fit 64 bits");
}

bool is_numpy_scalar(py::handle object) {
  PYBIND11_CONSTINIT static py::gil_safe_call_once_and_store<py::object> generic;
  return py::isinstance(object, generic
                                    .call_once_and_store_result(
                                        [] { return py::module_::import("numpy").attr("generic"); })
                                    .get_stored());
}

/// What to write in place of something that is not one value.
const char* remedy_for(py::handle object) {
  if (py::isinstance<Array>(object)) {
    return "; subscript the array, or loop over it with var_iter or vec_iter. What a kernel writes "
           "to an array argument needs no ret";
  }
  if (py::isinstance<py::array>(object)) return "; bind it with c.array, and subscript that";
  if (py::isinstance<py::ellipsis>(object)) return "; write `:` for each whole axis";
  if (py::isinstance<py::tuple>(object) || py::isinstance<py::list>(object))
    return "; make a vector with vector(c, ...), and return several values through an array";
  return "";
}

}  // namespace

Where caller() {
  static const char* last = "";
  PyFrameObject* frame = PyEval_GetFrame();
  if (frame == nullptr) return {};
  PyCodeObject* code = PyFrame_GetCode(frame);
  const auto keep = py::reinterpret_steal<py::object>(reinterpret_cast<PyObject*>(code));
  const char* name = PyUnicode_AsUTF8(code->co_filename);
  if (name == nullptr) {
    PyErr_Clear();
    return {};
  }
  if (std::strcmp(last, name) != 0) last = Where::keep(name);
  return {last, PyFrame_GetLineNumber(frame)};
}

std::string source_line(Where where) {
  // Unlike the file system, linecache knows a notebook's cells.
  const py::object line =
      py::module_::import("linecache").attr("getline")(to_text(where.file), where.line);
  return line.attr("strip")().cast<std::string>();
}

std::string type_name(py::handle object) {
  return py::str(py::type::handle_of(object).attr("__name__"));
}

py::str to_text(std::string_view bytes) {
  return py::bytes(bytes).attr("decode")("utf-8", "backslashreplace");
}

py::object shown(std::string_view text) {
  return py::module_::import("synth._records").attr("Text")(to_text(text));
}

py::object file_of(Where where) {
  return where.file != nullptr ? py::object(to_text(where.file)) : py::none();
}

DType to_dtype(py::handle dtype) {
  const py::dtype described = py::dtype::from_args(py::reinterpret_borrow<py::object>(dtype));
  if (const auto found = find_dtype(described)) return *found;
  throw TypeError("the Cell has no " + std::string(py::str(described)) +
                  "; use an integer type, float32 or float64");
}

std::optional<DType> to_optional_dtype(py::handle dtype) {
  return dtype.is_none() ? std::nullopt : std::optional(to_dtype(dtype));
}

py::dtype from_dtype(DType dtype) { return py::dtype(std::string(name_of(dtype))); }

std::optional<Scalar> to_scalar(py::handle number) {
  if (PyBool_Check(number.ptr())) return Scalar::of(number.ptr() == Py_True, true);
  if (PyLong_Check(number.ptr()) != 0) return from_int(number, true);
  if (PyFloat_CheckExact(number.ptr()) != 0)
    return Scalar::of(PyFloat_AS_DOUBLE(number.ptr()), true);
  if (!is_numpy_scalar(number)) return std::nullopt;
  const py::array boxed = py::array::ensure(number);
  const DType dtype = to_dtype(boxed.dtype());
  std::uint64_t bits = 0;
  std::memcpy(&bits, boxed.data(), size_of(dtype));
  return Scalar::from_bits(dtype, bits);
}

std::optional<std::int64_t> to_int64(py::handle number) {
  const auto scalar = to_scalar(number);
  if (!scalar || !scalar->fits(DType::int64)) return std::nullopt;
  return scalar->as<std::int64_t>();
}

std::optional<Term> try_term(py::handle object) {
  if (py::isinstance<Staged>(object)) return Term(object.cast<const Staged&>(), caller());
  if (const auto number = to_scalar(object)) return Term(*number, caller());
  return std::nullopt;
}

Term to_term(py::handle object) {
  if (auto term = try_term(object)) return *term;
  throw TypeError(
      caller().prefix("expected a number, a variable, an element or an expression, not " +
                      type_name(object) + remedy_for(object)));
}

std::optional<Term> to_optional_term(py::handle object) {
  return object.is_none() ? std::nullopt : std::optional(to_term(object));
}

std::vector<Term> to_terms(const py::tuple& objects) {
  std::vector<Term> terms;
  for (const py::handle object : objects) terms.push_back(to_term(object));
  return terms;
}

void describe(const py::array& array, ArrayView& view) {
  const py::dtype dtype = array.dtype();
  const auto found = find_dtype(dtype);
  view.dtype = found ? *found : to_dtype(dtype);
  view.big_endian = dtype.byteorder() == '>';
  view.data = static_cast<std::byte*>(const_cast<void*>(array.data()));
  view.writable = array.writeable();
  view.axes.resize(array.ndim());
  for (std::size_t axis = 0; axis < view.axes.size(); ++axis)
    view.axes[axis] = {static_cast<std::size_t>(array.shape()[axis]), array.strides()[axis]};
}

ArrayView to_view(py::handle array) {
  py::array held =
      py::isinstance<py::array>(array) || PyObject_CheckBuffer(array.ptr()) == 0
          ? py::reinterpret_borrow<py::array>(array)
          : py::array::ensure(py::memoryview(py::reinterpret_borrow<py::object>(array)));
  if (!py::isinstance<py::array>(held))
    throw TypeError("expected a NumPy array, not " + type_name(array));
  ArrayView view;
  describe(held, view);
  view.owner = {held.release().ptr(), [](PyObject* object) {
                  const Locked gil;
                  Py_DECREF(object);
                }};
  return view;
}

Argument to_argument(py::handle object, bool in_block) {
  if (py::isinstance<py::array>(object)) return to_view(object);
  if (const auto number = to_scalar(object)) return *number;
  if (in_block || !py::isinstance<py::tuple>(object)) {
    if (PyObject_CheckBuffer(object.ptr()) != 0) return to_view(object);
    throw TypeError("expected a number or a NumPy array, not " + type_name(object));
  }
  std::vector<Argument> block;
  for (const py::handle item : object) block.push_back(to_argument(item, true));
  return Argument(std::move(block));
}

py::object from_result(const Result& result) {
  if (result.lanes == 0) return py::none();
  if (result.lanes > 1)
    return py::array(from_dtype(result.dtype), result.lanes, result.bits.data());
  return from_scalar(result.lane(0));
}

py::object from_scalar(Scalar value) {
  if (value.dtype == DType::boolean) return py::bool_(value.bits != 0);
  if (is_float(value.dtype)) return py::float_(value.as<double>());
  return is_signed(value.dtype) ? py::int_(value.as<std::int64_t>()) : py::int_(value.bits);
}

py::dict from_registers(const Registers& registers) {
  py::dict named;
  for (const auto& [name, value] : registers) {
    const py::object item = py::cast(value);
    named[py::str(name)] = py::isinstance<py::list>(item) ? py::tuple(item) : item;
  }
  return named;
}

void issue_warnings(const Stream& c) {
  for (const auto& [where, text] : c.take_warnings_by_place()) {
    py::module_::import("warnings")
        .attr("warn_explicit")(to_text(text), py::module_::import("synth").attr("SynthesisWarning"),
                               where.file != nullptr ? where.file : "", where.line);
  }
}

}  // namespace synth::python
