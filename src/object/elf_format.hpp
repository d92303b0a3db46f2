// The two ELF classes that the Cell uses, and their byte order.
#pragma once

#include <elf.h>

#include <algorithm>
#include <array>
#include <bit>

namespace synth::object {

struct SpuElf {
  using Header = Elf32_Ehdr;
  using Segment = Elf32_Phdr;
  using Section = Elf32_Shdr;
  using Symbol = Elf32_Sym;
  static constexpr unsigned char file_class = ELFCLASS32;
  static constexpr Elf32_Half machine = EM_SPU;
  static constexpr unsigned page_size = 128;
};

struct PpeElf {
  using Header = Elf64_Ehdr;
  using Segment = Elf64_Phdr;
  using Section = Elf64_Shdr;
  using Symbol = Elf64_Sym;
  static constexpr unsigned char file_class = ELFCLASS64;
  static constexpr Elf64_Half machine = EM_PPC64;
  static constexpr unsigned page_size = 0x10000;
};

/// Between a field in the file and its value.
template <class T>
T big(T field) {
  auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(field);
  std::ranges::reverse(bytes);
  return std::bit_cast<T>(bytes);
}

}  // namespace synth::object
