#include "convert.hpp"

namespace synth::python {
namespace {

// The module keeps these alive.
py::handle synthesis_error, fault, deadlock;

py::handle add_error(py::module_& module, const char* name, py::handle base, const char* doc) {
  PyObject* type =
      PyErr_NewExceptionWithDoc((std::string("synth.") + name).c_str(), doc, base.ptr(), nullptr);
  module.add_object(name, type);
  return type;
}

void set_fault(py::handle type, const Fault& error) {
  const Fault::Details& details = error.details();
  const bool has_place = details.where.file != nullptr;
  const py::object instance = type(to_text(error.what()));
  instance.attr("processor") = details.processor;
  instance.attr("pc") = details.pc;
  instance.attr("instruction") = details.instruction;
  instance.attr("file") = file_of(details.where);
  instance.attr("line") = has_place ? py::object(py::int_(details.where.line)) : py::none();
  instance.attr("rule") = to_text(details.rule);
  instance.attr("registers") = from_registers(details.registers);
  py::set_error(type, instance);
}

void translate(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const Deadlock& error) {
    set_fault(deadlock, error);
  } catch (const Fault& error) {
    set_fault(fault, error);
  } catch (const SynthesisError& error) {
    py::set_error(synthesis_error, error.what());
  } catch (const TypeError& error) {
    py::set_error(PyExc_TypeError, error.what());
  } catch (const ValueError& error) {
    py::set_error(PyExc_ValueError, error.what());
  } catch (const TimeoutError& error) {
    py::set_error(PyExc_TimeoutError, error.what());
  }
}

}  // namespace

void bind_errors(py::module_& module) {
  synthesis_error =
      add_error(module, "SynthesisError", PyExc_ValueError, "The program being built is wrong.");
  fault = add_error(module, "Fault", PyExc_RuntimeError,
                    "The running program broke a rule of the machine. It has `processor`, `pc`, "
                    "`instruction`, `file`, `line`, `rule` and `registers`.");
  deadlock = add_error(module, "Deadlock", fault,
                       "The running program waits for something that nobody can supply.");
  add_error(module, "SynthesisWarning", PyExc_UserWarning,
            "The program being built is probably wrong.");
  py::register_local_exception_translator(translate);
}

}  // namespace synth::python
