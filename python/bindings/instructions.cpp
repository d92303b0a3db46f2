// Registers, labels and mnemonics. The mnemonics come from walking the instruction tables.
#include "convert.hpp"
#include "isa/syntax.hpp"
#include "synth/isa/spu.hpp"
#include "synth/kernel/operators.hpp"

namespace synth::python {
namespace {

using isa::Kind;
using isa::Operand;

struct Mnemonic {
  const isa::Row* row;
};

constexpr std::array register_prefixes{"r", "f", "v", "cr", "r"};

Operand to_operand(py::handle object) {
  if (PyLong_CheckExact(object.ptr()) == 0) {
    if (py::isinstance<Operand>(object)) return object.cast<Operand>();
    if (py::isinstance<Label>(object)) return isa::Argument<Kind::label>(object.cast<Label>());
    if (py::isinstance<Variable>(object)) return object.cast<const Variable&>().reg();
  }
  const auto number = to_scalar(object);
  if (!number || is_float(number->dtype)) {
    throw TypeError("an operand must be an integer, a register, a variable or a label, not " +
                    type_name(object));
  }
  using Immediate = isa::Argument<Kind::immediate>;
  return is_signed(number->dtype) ? Immediate(number->as<std::int64_t>()) : Immediate(number->bits);
}

Instruction call(const Mnemonic& mnemonic, const py::args& arguments) {
  std::vector<Operand> operands;
  operands.reserve(arguments.size());
  return with_prefix([] { return caller().prefix(""); },
                     [&] {
                       for (const py::handle argument : arguments)
                         operands.push_back(to_operand(argument));
                       return Instruction(*mnemonic.row, operands);
                     });
}

void add_registers(py::dict& names, Kind kind, int count) {
  for (int n = 0; n < count; ++n)
    names[py::str(register_prefixes[static_cast<int>(kind)] + std::to_string(n))] =
        Operand{kind, 0, n};
}

py::dict mnemonics(Isa isa, bool vmx) {
  py::dict names;
  for (const isa::Row& row : isa::rows(isa)) {
    if (row.is_vmx() == vmx && row.has_mnemonic()) names[py::str(row.name)] = Mnemonic{&row};
  }
  if (names.contains("xor_")) names["xor"] = names["xor_"];  // a keyword in C++ alone
  return names;
}

py::dict ppc_names() {
  py::dict names = mnemonics(Isa::ppc, false);
  add_registers(names, Kind::gpr, 32);
  add_registers(names, Kind::fpr, 32);
  add_registers(names, Kind::cr, 8);
  return names;
}

py::dict vmx_names() {
  py::dict names = mnemonics(Isa::ppc, true);
  add_registers(names, Kind::vr, 32);
  return names;
}

py::dict spu_names() {
  py::dict names = mnemonics(Isa::spu, false);
  add_registers(names, Kind::spu, 128);
#define SYNTH_CHANNEL(name, number) names[#name] = number;
#include "synth/isa/tables/spu_channels.def"
#define SYNTH_CONSTANT(name, number) names[#name] = number;
#include "synth/isa/tables/spu_constants.def"
  return names;
}

}  // namespace

void bind_instructions(py::module_& module) {
  py::class_<Operand>(module, "Register", "A machine register, or the register of a variable.")
      .def("__repr__", [](const Operand& reg) {
        return reg.owner != 0
                   ? "<register of a variable>"
                   : register_prefixes[static_cast<int>(reg.kind)] + std::to_string(reg.value);
      });
  py::class_<Label>(module, "Label", "A place in a stream: made by `label`, placed by `bind`.")
      .def("__repr__",
           [](const Label& label) { return "<label " + std::to_string(label.id) + ">"; });
  py::class_<Instruction>(module, "Instruction", "One instruction, for a stream's `add`.")
      .def_property_readonly("word", &Instruction::word, "The machine word.")
      .def("__repr__", &Instruction::str);
  py::class_<Mnemonic>(module, "Mnemonic",
                       "Makes an instruction from operands in GNU assembler order and units.")
      .def("__call__", call)
      .def(
          "ex",
          [](const Mnemonic& mnemonic, const py::args& arguments, py::handle dtype) {
            return ex(*mnemonic.row, to_terms(arguments), to_optional_dtype(dtype));
          },
          py::arg("dtype") = py::none(),
          "The instruction's result as an expression, from all its operands but the target.")
      .def_property_readonly(
          "operands",
          [](const Mnemonic& mnemonic) {
            py::list fields;
            for (const isa::Field* f : mnemonic.row->operands())
              fields.append(py::make_tuple(f->name, f->layout.min, f->layout.max, f->layout.step));
            return fields;
          },
          "Each operand's name, least and greatest value, and step.")
      .def("__repr__", [](const Mnemonic& mnemonic) { return isa::usage(*mnemonic.row); });
  module.attr("ppc_names") = ppc_names();
  module.attr("vmx_names") = vmx_names();
  module.attr("spu_names") = spu_names();
}

}  // namespace synth::python
