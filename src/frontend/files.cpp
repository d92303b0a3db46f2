#include "synth/kernel/files.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>

#include "assembler/assembler.hpp"
#include "codegen/spu_entry.hpp"
#include "isa/syntax.hpp"
#include "object/archive.hpp"
#include "object/elf.hpp"
#include "synth/support/error.hpp"

namespace synth {
namespace {

void require_whole(const object::Program& program) {
  if (program.on_spus || !program.overlays.empty())
    throw ValueError("an offloaded or overlaid kernel has several parts, and no single ELF file");
}

[[noreturn]] void fail(const char* action, const std::filesystem::path& file) {
  throw std::filesystem::filesystem_error(action, file, {errno, std::generic_category()});
}

}  // namespace

Stream assemble(Isa isa, std::string_view source, const AssemblyOptions& options) {
  const std::uint64_t origin = options.origin.value_or(object::default_origin(isa));
  if (isa == Isa::spu && origin != 0)
    throw ValueError("SPU code starts at 0; use .org to go on from another address");
  if (isa == Isa::ppc && !object::is_ppe_origin(origin)) {
    throw ValueError(fmt::format(
        "the origin is 0x{:x}; it must be a multiple of 128 in 0x10000..0x80000000", origin));
  }
  return Stream(assembler::assemble(isa, source, Where::keep(options.file),
                                    static_cast<std::uint32_t>(origin)));
}

std::string disassemble(Isa isa, std::span<const std::uint32_t> words) {
  return isa::disassemble(isa, words);
}

Stream load_elf(std::span<const std::uint8_t> file, const std::string& entry) {
  return Stream(object::read_elf(file, entry));
}

std::vector<std::uint8_t> elf_executable(const Stream& c) {
  const auto program = c.program();
  if (program->text_words == 0) throw ValueError("there is no code to write");
  require_whole(*program);
  if (c.isa() == Isa::ppc) return object::write_executable(*program);
  const bool needs_entry = !program->signature.untyped;
  const object::Program whole = needs_entry ? codegen::with_spu_entry(*program) : *program;
  object::check_fits_local_store(whole);
  return object::write_executable(whole);
}

std::vector<std::uint8_t> elf_object(const Stream& c, const std::string& name) {
  if (c.isa() == Isa::spu)
    throw ValueError("an SPU kernel is a whole program; write it as an executable");
  require_whole(*c.program());
  return object::write_object(*c.program(), name);
}

std::vector<std::uint8_t> to_bytes(const Stream& c) { return object::pack(*c.program()); }

Stream from_bytes(std::span<const std::uint8_t> bytes) { return Stream(object::unpack(bytes)); }

void save(const Stream& c, const std::filesystem::path& file) {
  const std::vector<std::uint8_t> bytes = to_bytes(c);
  const auto write = [&](std::ofstream out) {
    out.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
    out.close();
    return !out.fail();
  };
  const std::filesystem::file_status earlier = std::filesystem::status(file);
  if (exists(earlier) && !is_regular_file(earlier)) {
    // A draft would take the place of a pipe or a device.
    if (!write(std::ofstream(file, std::ios::binary))) fail("cannot save the kernel", file);
    return;
  }
  const std::filesystem::path target = std::filesystem::weakly_canonical(file);
  const std::filesystem::path draft = fmt::format("{}.{}", target.string(), gettid());
  std::ofstream out(draft, std::ios::binary);
  if (out && exists(earlier)) chmod(draft.c_str(), static_cast<mode_t>(earlier.permissions()));
  if (write(std::move(out)) && std::rename(draft.c_str(), target.c_str()) == 0) return;
  const int cause = errno;
  std::remove(draft.c_str());
  errno = cause;
  fail("cannot save the kernel", file);
}

Stream load(const std::filesystem::path& file) {
  std::vector<std::uint8_t> bytes(std::filesystem::file_size(file));
  if (!std::ifstream(file, std::ios::binary)
           .read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes)))
    fail("cannot load the kernel", file);
  try {
    return from_bytes(bytes);
  } catch (const ValueError& error) {
    throw ValueError(file.string() + ": " + error.what());
  }
}

}  // namespace synth
