// Code as text and as files: GNU assembler source, ELF, and saved kernels.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>

#include "synth/kernel/stream.hpp"

namespace synth {

struct AssemblyOptions {
  /// Appears in errors.
  std::string file = "<source>";
  /// The address of the first word, a multiple of 128. Only PPE code can choose; 0x10000 by
  /// default.
  std::optional<std::uint64_t> origin{};
};

/// Exactly the words of the source, with no prologue. The first word is the entry. A mistake is a
/// SynthesisError with its line and column.
Stream assemble(Isa isa, std::string_view source, const AssemblyOptions& options = {});
/// Source that assembles to the same words. One that is no instruction is a `.long`.
std::string disassemble(Isa isa, std::span<const std::uint32_t> words);

namespace ppc {
inline InstructionStream assemble(std::string_view source, const AssemblyOptions& options = {}) {
  return InstructionStream(synth::assemble(Isa::ppc, source, options));
}
inline std::string disassemble(std::span<const std::uint32_t> words) {
  return synth::disassemble(Isa::ppc, words);
}
}  // namespace ppc

namespace spu {
inline InstructionStream assemble(std::string_view source, const AssemblyOptions& options = {}) {
  return InstructionStream(synth::assemble(Isa::spu, source, options));
}
inline std::string disassemble(std::span<const std::uint32_t> words) {
  return synth::disassemble(Isa::spu, words);
}
}  // namespace spu

/// An SPU executable, or a freestanding static ppc64 one. With `entry`, the stream runs the
/// function of that name in place of the program. A file that cannot be loaded is a ValueError.
Stream load_elf(std::span<const std::uint8_t> file, const std::string& entry = {});

/// An executable for the stream's processor. A generated SPU kernel fetches its arguments from
/// argp.
std::vector<std::uint8_t> elf_executable(const Stream& c);
/// A ppc64 object that defines the kernel as a function, for linking with C.
std::vector<std::uint8_t> elf_object(const Stream& c, const std::string& name = "kernel");

/// The finished kernel, with copies of its bound arrays, in a form that every later synth reads.
std::vector<std::uint8_t> to_bytes(const Stream& c);
/// Bytes that are damaged, or from a later format, are a ValueError.
Stream from_bytes(std::span<const std::uint8_t> bytes);
/// The same, in a file. A failure to write or read it is a std::filesystem::filesystem_error, and
/// leaves an earlier file as it was.
void save(const Stream& c, const std::filesystem::path& file);
Stream load(const std::filesystem::path& file);

}  // namespace synth
