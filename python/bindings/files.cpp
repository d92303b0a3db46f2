// Assembler source and ELF files.
#include "synth/kernel/files.hpp"

#include "convert.hpp"

namespace synth::python {
namespace {

using namespace py::literals;

/// An instance of the InstructionStream class of its processor.
py::object typed(Stream c) {
  if (c.isa() == Isa::spu) return py::cast(spu::InstructionStream(std::move(c)));
  return py::cast(ppc::InstructionStream(std::move(c)));
}

py::bytes to_bytes(const std::vector<std::uint8_t>& file) {
  return {reinterpret_cast<const char*>(file.data()), file.size()};
}

void add_syntax(py::module_& module, Isa isa, const std::string& prefix) {
  module.def((prefix + "_assemble").c_str(),
             [isa](std::string_view source, std::string file, std::optional<std::uint64_t> origin) {
               return typed(assemble(isa, source, {std::move(file), origin}));
             },
             "source"_a, "file"_a = "<source>", "origin"_a = py::none(),
             "A stream with exactly the words of GNU assembler source, a str or bytes. `file` "
             "appears in errors.");
  module.def((prefix + "_disassemble").c_str(),
             [isa](const std::vector<std::uint32_t>& words) { return disassemble(isa, words); },
             "words"_a, "Source that assembles to the same words.");
}

}  // namespace

void bind_files(py::module_& module) {
  add_syntax(module, Isa::ppc, "ppc");
  add_syntax(module, Isa::spu, "spu");
  module.def(
      "load_elf",
      [](const py::bytes& file, const std::optional<std::string>& entry) {
        const std::string_view bytes = file;
        return typed(load_elf({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()},
                              entry.value_or("")));
      },
      "file"_a, "entry"_a = py::none(),
      "A stream from the bytes of an SPU executable or a static ppc64 one. With `entry`, it runs "
      "that function.");
  module.def(
      "elf_executable", [](const Stream& c) { return to_bytes(elf_executable(c)); }, "c"_a,
      "The bytes of an executable for the stream's processor.");
  module.def(
      "elf_object",
      [](const Stream& c, const std::string& name) { return to_bytes(elf_object(c, name)); }, "c"_a,
      "name"_a = "kernel", "The bytes of a ppc64 object that defines the kernel as a function.");
}

}  // namespace synth::python
