// Between Python objects and the library's values.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>

#include "synth/kernel/stream.hpp"
#include "synth/runtime/call.hpp"
#include "synth/support/error.hpp"

namespace synth::python {

namespace py = pybind11;

/// The line of Python that called into the module.
Where caller();
/// Puts `prefix()` before the message of a mistake that `action` finds.
auto with_prefix(const auto& prefix, const auto& action) {
  try {
    return action();
  } catch (const SynthesisError& error) {
    throw SynthesisError(prefix() + error.what());
  } catch (const TypeError& error) {
    throw TypeError(prefix() + error.what());
  } catch (const ValueError& error) {
    throw ValueError(prefix() + error.what());
  }
}
/// Without its indent.
std::string source_line(Where where);

std::string type_name(py::handle object);
/// A guest's bytes as text. What is not UTF-8 becomes escapes.
py::str to_text(std::string_view bytes);
/// The same, which a notebook or a prompt shows as it is.
py::object shown(std::string_view text);
/// None if the place is unknown.
py::object file_of(Where where);

DType to_dtype(py::handle dtype);
std::optional<DType> to_optional_dtype(py::handle dtype);
py::dtype from_dtype(DType dtype);

/// Nothing if the object is not a number. Python's own numbers are weak.
std::optional<Scalar> to_scalar(py::handle number);
/// Nothing unless it is an integer that fits.
std::optional<std::int64_t> to_int64(py::handle number);
/// Nothing if the object is neither a number nor staged. The object must outlive the term.
std::optional<Term> try_term(py::handle object);
Term to_term(py::handle object);
/// Nothing for None.
std::optional<Term> to_optional_term(py::handle object);
std::vector<Term> to_terms(const py::tuple& objects);

/// `key` is a subscript or a tuple of them.
Element to_element(const Array& array, py::handle key);

/// Fills in all of the view but its owner.
void describe(const py::array& array, ArrayView& view);
/// An ndarray or another buffer, without a copy. The view keeps the object alive.
ArrayView to_view(py::handle array);
Argument to_argument(py::handle object, bool in_block = false);
py::object from_result(const Result& result);
py::object from_scalar(Scalar value);
py::dict from_registers(const Registers& registers);

/// Hands the stream's warnings to Python's own machinery.
void issue_warnings(const Stream& c);

// One for each part of the module
void bind_errors(py::module_& module);
void bind_instructions(py::module_& module);
void bind_values(py::module_& module);
void bind_functions(py::module_& module);
void bind_arrays(py::module_& module);
void bind_streams(py::module_& module);
void bind_iterators(py::module_& module);
void bind_communication(py::module_& module);
void bind_files(py::module_& module);
void bind_thread(py::module_& module);
void bind_processor(py::module_& module);
void bind_group(py::module_& module);
void bind_profile(py::module_& module);
void bind_debugger(py::module_& module);

}  // namespace synth::python
