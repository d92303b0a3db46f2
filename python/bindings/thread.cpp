// Threads. Every wait lets go of the GIL and looks out for Ctrl-C.
#include "calls.hpp"
#include "gil.hpp"
#include "synth/isa/spu.hpp"

namespace synth::python {
namespace {

using namespace py::literals;
using WithoutGil = py::call_guard<Unlocked>;
using Class = py::class_<Thread>;
using Pc = std::optional<std::uint32_t>;

void bind_control(Class& thread) {
  thread
      .def(
          "join",
          [](Thread& self, Seconds timeout) {
            return from_result(unlocked([&] { return self.join(to_timeout(timeout)); }));
          },
          "timeout"_a = py::none(),
          "Waits for the end, and returns the result or raises the Fault.")
      .def_property_readonly("done", py::cpp_function(&Thread::done, WithoutGil()),
                             "Whether the thread has ended.")
      .def("suspend", &Thread::suspend, WithoutGil(), "Halts the thread until `resume`.")
      .def("resume", &Thread::resume, WithoutGil(), "Lets a suspended thread go on.")
      .def("stop", &Thread::stop, WithoutGil(), "Ends the thread. It then has no result.")
      .def(
          "load",
          [](Thread& self, py::handle stream, py::handle params) {
            const Stream& c = to_stream(stream);
            const std::vector<Argument> arguments = gather(c, params);
            unlocked([&] { self.load(c, arguments); });
          },
          "c"_a, "params"_a = py::none(), "Puts another program in an SPU that has ended.")
      .def("start", &Thread::start, "pc"_a = py::none(), WithoutGil(),
           "Lets an SPU that has ended go on: at `pc`, or else from where it is.")
      .def_property_readonly("pc", py::cpp_function(&Thread::pc, WithoutGil()),
                             "The address of the next instruction.")
      .def(
          "read_registers",
          [](const Thread& self) {
            return from_registers(unlocked([&] { return self.read_registers(); }));
          },
          "A dict from names such as 'r3' to an int, a float or four words.")
      .def(
          "write_register",
          [](Thread& self, const std::string& name, py::handle value) {
            const RegisterValue converted = to_register_value(value);
            unlocked([&] { self.write_register(name, converted); });
          },
          "name"_a, "value"_a, "Takes what read_registers gives.")
      .def("__eq__", &Thread::operator==, py::is_operator())
      .def("__hash__", &Thread::hash);
}

void bind_local_store(Class& thread) {
  const auto moving = [](auto function) {
    return [=](Thread& self, std::uint32_t address, py::handle array) {
      const ArrayView view = to_view(array);
      unlocked([&] { (self.*function)(address, view); });
    };
  };
  thread
      .def(
          "read_local_store",
          [](const Thread& self, std::uint32_t address, py::handle dtype, py::ssize_t count) {
            if (count < 0 || count > spu::local_store_size)
              throw ValueError("the local store cannot hold " + std::to_string(count) +
                               " elements");
            py::array values(from_dtype(to_dtype(dtype)), count);
            const ArrayView view = to_view(values);
            unlocked([&] { self.read_local_store(address, view); });
            return values;
          },
          "address"_a, "dtype"_a, "count"_a, "A copy of part of the local store.")
      .def("write_local_store", moving(&Thread::write_local_store), "address"_a, "array"_a,
           "Copies an array or bytes of any size to any address.")
      .def("mfc_get", moving(&Thread::mfc_get), "address"_a, "array"_a,
           "Proxy DMA to the local store, under the hardware's rules. It is complete on return.")
      .def("mfc_put", moving(&Thread::mfc_put), "address"_a, "array"_a,
           "Proxy DMA from the local store, under the hardware's rules. It is complete on return.")
      .def(
          "mfc_gets",
          [](Thread& self, std::uint32_t address, py::handle array, Pc pc) {
            const ArrayView view = to_view(array);
            unlocked([&] { self.mfc_gets(address, view, pc); });
          },
          "address"_a, "array"_a, "pc"_a = py::none(), "mfc_get, and then start.")
      .def_property_readonly("local_store_address", &Thread::local_store_address,
                             "Where the other programs of its run find the local store.");
}

void bind_ports(Class& thread) {
  const auto reading = [](auto function) {
    return [=](Thread& self, Seconds timeout) { return (self.*function)(to_timeout(timeout)); };
  };
  thread
      .def(
          "write_in_mbox",
          [](Thread& self, py::handle value, Seconds timeout) {
            const std::uint32_t word = to_word(value, "a mailbox");
            unlocked([&] { self.write_in_mbox(word, to_timeout(timeout)); });
          },
          "value"_a, "timeout"_a = py::none(), "Waits for room, and sends the SPU a word.")
      .def("read_out_mbox", reading(&Thread::read_out_mbox), "timeout"_a = py::none(), WithoutGil(),
           "Waits for a word from the SPU.")
      .def("read_out_intr_mbox", reading(&Thread::read_out_intr_mbox), "timeout"_a = py::none(),
           WithoutGil(), "Waits for a word in the interrupt mailbox.")
      .def("stat_in_mbox", &Thread::stat_in_mbox, "The free entries of the inbound mailbox.")
      .def("stat_out_mbox", &Thread::stat_out_mbox, "The full entries of the outbound mailbox.")
      .def("stat_out_intr_mbox", &Thread::stat_out_intr_mbox,
           "The full entries of the interrupt mailbox.")
      .def(
          "write_signal",
          [](Thread& self, int number, py::handle value) {
            const std::uint32_t word = to_word(value, "a signal");
            unlocked([&] { self.write_signal(number, word); });
          },
          "number"_a, "value"_a, "Writes to signal register 1 or 2.")
      .def("read_problem_state", &Thread::read_problem_state, "offset"_a, WithoutGil(),
           "Reads the register at an offset such as spu.PS_STATUS.")
      .def(
          "write_problem_state",
          [](Thread& self, std::uint32_t offset, py::handle value) {
            const std::uint32_t word = to_word(value, "a register");
            unlocked([&] { self.write_problem_state(offset, word); });
          },
          "offset"_a, "value"_a, "Writes the register at an offset such as spu.PS_IN_MBOX.");
}

}  // namespace

void bind_thread(py::module_& module) {
  Class thread(module, "Thread", "A PPE thread or an SPU that runs while the host goes on.");
  bind_control(thread);
  bind_local_store(thread);
  bind_ports(thread);
  module.def(
      "wait_for_any",
      [](const std::vector<Thread>& threads, Seconds timeout) {
        return wait_for_any(threads, to_timeout(timeout));
      },
      "threads"_a, "timeout"_a = py::none(), WithoutGil(),
      "Waits until some of the threads have outbound mail or have ended, and returns those.");
}

}  // namespace synth::python
