// Instruction streams, and the functions that make variables in them.
#include "convert.hpp"
#include "synth/kernel/channels.hpp"
#include "synth/kernel/variables.hpp"

namespace synth::python {
namespace {

using namespace py::literals;

Variable make_vector(Stream& c, py::handle initial, py::handle dtype) {
  if (const auto term = try_term(initial)) return vector(c, *term, to_optional_dtype(dtype));
  std::vector<Scalar> lanes;
  for (const py::handle lane : initial) {
    const auto number = to_scalar(lane);
    if (!number) throw TypeError("a vector's lanes must be numbers, not " + type_name(lane));
    lanes.push_back(*number);
  }
  return vector(c, lanes, to_optional_dtype(dtype), caller());
}

template <class Derived>
void add_stream(py::module_& module, const char* name, const char* home, const char* doc) {
  py::class_<Derived, Stream> type(module, name, doc);
  type.def(py::init());
  type.attr("__module__") = home;
  for (const char* field : {"__name__", "__qualname__"}) type.attr(field) = "InstructionStream";
}

}  // namespace

void bind_streams(py::module_& module) {
  py::class_<Stream>(module, "Stream",
                     "Records instructions and statements. It can be extended after it has run.")
      .def(
          "add",
          [](Stream& c, const Instruction& instruction) { return c.add(instruction, caller()); },
          "instruction"_a, "Appends an instruction, and returns its index among those added.")
      .def(
          "label", [](Stream& c, std::string name) { return c.label(std::move(name), caller()); },
          "name"_a = "", "A new label. The name appears in errors.")
      .def(
          "bind", [](Stream& c, Label label) { c.bind(label, caller()); }, "label"_a,
          "Places a label at the next instruction.")
      .def(
          "param",
          [](Stream& c, std::string name, py::handle dtype) {
            return c.param(std::move(name), to_dtype(dtype), caller());
          },
          "name"_a, "dtype"_a, "Declares a scalar parameter.")
      .def(
          "array",
          [](Stream& c, std::string name, py::handle dtype) {
            return c.array(std::move(name), to_dtype(dtype), caller());
          },
          "name"_a, "dtype"_a, "Declares an array parameter, whose length is known at run time.")
      .def_property_readonly("rank", &Stream::rank, "Which of the workers runs the code, from 0.")
      .def_property_readonly("n_workers", &Stream::n_workers, "How many workers there are.")
      .def(
          "ret", [](Stream& c, py::handle result) { c.ret(to_term(result)); }, "result"_a,
          "Ends the kernel with a result.")
      .def_property_readonly(
          "symbols",
          [](const Stream& c) {
            py::dict symbols;
            for (const auto& [name, address] : c.symbols()) symbols[to_text(name)] = address;
            return symbols;
          },
          "The addresses of an assembled or loaded program's labels.")
      .def("words", &Stream::words, "The machine code.")
      .def("listing", &Stream::listing, "The machine code as source for GNU as.");
  add_stream<ppc::InstructionStream>(module, "PpcStream", "synth.ppc",
                                     "PowerPC and VMX code for the PPE.");
  add_stream<spu::InstructionStream>(module, "SpuStream", "synth.spu", "Code for an SPU.");

  module.def(
      "var",
      [](Stream& c, py::handle value, py::handle dtype) {
        return var(c, to_term(value), to_optional_dtype(dtype));
      },
      "c"_a, "value"_a = 0, "dtype"_a = py::none(),
      "A variable of the value's type. An int gives int64 and a float float64.");
  module.def("vector", make_vector, "c"_a, "value"_a = 0, "dtype"_a = py::none(),
             "A vector variable, from a number for each lane or from one value for all. Ints give "
             "int32 and floats float32.");
  module.def(
      "spu_read_in_mbox", [](Stream& c) { return spu_read_in_mbox(c, caller()); }, "c"_a,
      "Waits for a word from the host, and returns it in a new uint32 variable.");
  module.def(
      "spu_write_out_mbox",
      [](Stream& c, py::handle value) { spu_write_out_mbox(c, to_term(value)); }, "c"_a, "value"_a,
      "Waits for room, then sends the host an integer of at most 32 bits.");
}

}  // namespace synth::python
