// Assembler source, ELF files and saved kernels.
#include "synth/kernel/files.hpp"

#include <pybind11/stl/filesystem.h>

#include "calls.hpp"

namespace synth::python {
namespace {

using namespace py::literals;

/// An instance of the InstructionStream class of its processor.
py::object typed(Stream c) {
  if (c.isa() == Isa::spu) return py::cast(spu::InstructionStream(std::move(c)));
  return py::cast(ppc::InstructionStream(std::move(c)));
}

py::bytes as_bytes(const std::vector<std::uint8_t>& file) {
  return {reinterpret_cast<const char*>(file.data()), file.size()};
}

std::span<const std::uint8_t> as_span(std::string_view bytes) {
  return {reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
}

py::bytes contents_of(const py::object& file) {
  if (PyObject_CheckBuffer(file.ptr()) != 0) return py::type::of(py::bytes())(file);
  if (!py::isinstance<py::str>(file) && !py::hasattr(file, "__fspath__"))
    throw TypeError("expected a path or the bytes of a file, not " + type_name(file));
  return py::module_::import("pathlib").attr("Path")(file).attr("read_bytes")();
}

auto with_os_errors(const std::filesystem::path& file, auto action) {
  try {
    return action();
  } catch (const std::filesystem::filesystem_error& error) {
    errno = error.code().value();
    PyErr_SetFromErrnoWithFilename(PyExc_OSError, file.c_str());
    throw py::error_already_set();
  }
}

void bind_saving(py::module_& module) {
  module.def(
      "save",
      [](const Stream& c, const std::filesystem::path& file) {
        finish(c);
        with_os_errors(file, [&] { save(c, file); });
      },
      "c"_a, "file"_a, "Writes the finished kernel to a file, with copies of its bound arrays.");
  module.def(
      "load",
      [](const std::filesystem::path& file) {
        return typed(with_os_errors(file, [&] { return load(file); }));
      },
      "file"_a, "A finished stream from a file that `save` has written.");
  module.def("from_bytes",
             [](const py::bytes& bytes) { return typed(from_bytes(as_span(bytes))); });
  py::reinterpret_borrow<py::class_<Stream>>(module.attr("Stream"))
      .def("__reduce__", [](const Stream& c) {
        finish(c);
        return py::make_tuple(py::module_::import("synth._pickling").attr("stream"),
                              py::make_tuple(as_bytes(to_bytes(c))));
      });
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
  bind_saving(module);
  module.def(
      "load_elf",
      [](const py::object& file, const std::optional<std::string>& entry) {
        return typed(load_elf(as_span(contents_of(file)), entry.value_or("")));
      },
      "file"_a, "entry"_a = py::none(),
      "A stream from the path or the bytes of an SPU executable or a static ppc64 one. With "
      "`entry`, it runs that function.");
  module.def(
      "elf_executable", [](const Stream& c) { return as_bytes(elf_executable(c)); }, "c"_a,
      "The bytes of an executable for the stream's processor.");
  module.def(
      "elf_object",
      [](const Stream& c, const std::string& name) { return as_bytes(elf_object(c, name)); }, "c"_a,
      "name"_a = "kernel", "The bytes of a ppc64 object that defines the kernel as a function.");
}

}  // namespace synth::python
