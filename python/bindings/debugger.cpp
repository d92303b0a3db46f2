// The debugger. It keeps the GIL, so that no two threads are ever inside one.
#include "synth/runtime/debugger.hpp"

#include <cstring>

#include "calls.hpp"

namespace synth::python {
namespace {

using namespace py::literals;
using Class = py::class_<Debugger>;
using Place = std::variant<std::uint64_t, std::string>;

std::string name_of(const Place& place) {
  return place.index() == 0 ? std::to_string(std::get<0>(place)) : std::get<1>(place);
}

py::object to_python(const Debugger::Stop& stop) {
  constexpr std::array reasons{"step", "breakpoint", "watchpoint", "blocked", "fault", "finished"};
  return py::module_::import("synth._records")
      .attr("Stop")(reasons[static_cast<int>(stop.reason)], to_text(stop.text));
}

py::array read_memory(const Debugger& self, const Place& place, py::handle dtype,
                      std::size_t count) {
  const DType type = to_dtype(dtype);
  const std::vector<Scalar> values = self.read_memory(self.address_of(name_of(place)), type, count);
  py::array array(from_dtype(type), static_cast<py::ssize_t>(count));
  for (std::size_t i = 0; i < count; ++i)
    std::memcpy(array.mutable_data(i), &values[i].bits, size_of(type));
  return array;
}

void bind_running(Class& debugger) {
  debugger
      .def(
          "step", [](Debugger& self, std::uint64_t count) { return to_python(self.step(count)); },
          "count"_a = 1,
          "Runs that many instructions of the selected worker. The others keep pace.")
      .def(
          "run", [](Debugger& self) { return to_python(self.run()); },
          "Runs until a breakpoint, a watchpoint, a fault, a wait for the host, or the end.")
      .def(
          "execute",
          [](Debugger& self, std::string_view line) { return shown(self.execute(line)); },
          "instruction"_a,
          "Runs one instruction as if it stood at the pc, and shows what it changed.")
      .def_property_readonly(
          "result", [](const Debugger& self) { return per_worker(self.options(), self.results()); },
          "What execute would have returned, once the program has ended.")
      .def_property("worker", &Debugger::selected, &Debugger::select, "The selected worker.")
      .def_property_readonly("n_workers", &Debugger::workers, "How many workers there are.")
      .def_property_readonly("pc", &Debugger::pc, "The address of its next instruction.")
      .def_property_readonly("cycles", &Debugger::cycles, "The cycles that it has taken so far.")
      .def(
          "break_at",
          [](Debugger& self, const Place& place) { return self.break_at(name_of(place)); },
          "place"_a, "Stops before an address, a label, or a source line such as ':12'.")
      .def(
          "watch",
          [](Debugger& self, const Place& place, std::uint64_t size) {
            const auto* name = std::get_if<std::string>(&place);
            return name != nullptr && self.read_registers().contains(*name)
                       ? self.watch(*name)
                       : self.watch(self.address_of(name_of(place)), size);
          },
          "place"_a, "size"_a = 16, "Stops once a register, or that many bytes, have changed.")
      .def("remove", &Debugger::remove, "point"_a, "Takes what break_at or watch returned.")
      .def_property_readonly("points", &Debugger::points,
                             "The breakpoints and watchpoints, by number.")
      .def("__repr__", [](const Debugger& self) { return to_text(self.where()); });
}

void bind_state(Class& debugger) {
  debugger
      .def(
          "read_registers",
          [](const Debugger& self) { return from_registers(self.read_registers()); },
          "A dict from names such as 'r3' to an int, a float or four words.")
      .def(
          "write_register",
          [](Debugger& self, const std::string& name, py::handle value) {
            self.write_register(name, to_register_value(value));
          },
          "name"_a, "value"_a, "Takes what read_registers gives.")
      .def("read_memory", read_memory, "place"_a, "dtype"_a, "count"_a,
           "A copy of memory. For an SPU, addresses below 256 KiB are in its local store.")
      .def(
          "write_memory",
          [](Debugger& self, const Place& place, py::handle array) {
            self.write_memory(self.address_of(name_of(place)), to_view(array));
          },
          "place"_a, "array"_a, "Copies an array or bytes to memory.")
      .def(
          "write_in_mbox",
          [](Debugger& self, py::handle value) { self.write_in_mbox(to_word(value, "a mailbox")); },
          "value"_a, "Sends the SPU a word.")
      .def("read_out_mbox", &Debugger::read_out_mbox,
           "A word from either outbound mailbox, or None.")
      .def(
          "write_signal",
          [](Debugger& self, int number, py::handle value) {
            self.write_signal(number, to_word(value, "a signal"));
          },
          "number"_a, "value"_a, "Writes to signal register 1 or 2.")
      .def(
          "registers",
          [](const Debugger& self, const py::args& names, py::handle dtype) {
            return shown(self.show_registers(names.cast<std::vector<std::string>>(),
                                             to_optional_dtype(dtype)));
          },
          "dtype"_a = py::none(),
          "Shows the named registers, or those that are not zero. A star marks a changed lane.")
      .def(
          "memory",
          [](const Debugger& self, const Place& place, std::size_t count, py::handle dtype) {
            return shown(
                self.show_memory(self.address_of(name_of(place)), count, to_optional_dtype(dtype)));
          },
          "place"_a, "count"_a = 16, "dtype"_a = py::none(), "Shows elements of memory.")
      .def(
          "code", [](const Debugger& self, int count) { return shown(self.show_code(count)); },
          "count"_a = 9, "Shows the instructions around the pc.")
      .def(
          "trace",
          [](const Debugger& self, std::size_t count) { return shown(self.show_trace(count)); },
          "count"_a = 10, "Shows the last instructions, with their cycles and results.");
}

}  // namespace

void bind_debugger(py::module_& module) {
  Class debugger(module, "Debugger", "Runs a program on the cycle model a little at a time.");
  bind_running(debugger);
  bind_state(debugger);
}

}  // namespace synth::python
