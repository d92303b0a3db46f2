// ELF files: SPU executables, and ppc64 (ELFv1) objects and static executables.
#pragma once

#include "object/program.hpp"

namespace synth::object {

/// Throws ValueError, naming what is wrong with the file. With an `entry` symbol, the program
/// starts there and is called as a function.
Program read_elf(std::span<const std::uint8_t> file, const std::string& entry);

/// For an SPU or the PPE.
std::vector<std::uint8_t> write_executable(const Program& program);
/// A ppc64 object that defines one function.
std::vector<std::uint8_t> write_object(const Program& program, const std::string& name);

}  // namespace synth::object
