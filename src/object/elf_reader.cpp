#include <fmt/core.h>

#include <cstring>

#include "object/elf.hpp"
#include "object/elf_format.hpp"
#include "synth/isa/spu.hpp"
#include "synth/support/error.hpp"

namespace synth::object {
namespace {

using Bytes = std::span<const std::uint8_t>;

constexpr unsigned overlay = 1 << 27;  // a flag of a segment

[[noreturn]] void reject(const std::string& problem) {
  throw ValueError("the ELF file " + problem);
}

Bytes part(Bytes file, std::uint64_t offset, std::uint64_t size, std::string_view what) {
  if (offset > file.size() || size > file.size() - offset)
    reject(fmt::format("is cut short or damaged: its {} at offset {} does not fit", what, offset));
  return file.subspan(offset, size);
}

template <class T>
std::vector<T> table(Bytes file, std::uint64_t offset, std::uint64_t count, std::string_view what) {
  const Bytes bytes = part(file, offset, count * sizeof(T), what);
  std::vector<T> entries(count);
  std::ranges::copy(bytes, reinterpret_cast<std::uint8_t*>(entries.data()));
  return entries;
}

template <class Elf>
class Reader {
 public:
  Reader(Bytes file, Isa isa)
      : file_(file), header_(table<typename Elf::Header>(file, 0, 1, "header")[0]), program_{isa} {}

  Program read(const std::string& entry) {
    if (big(header_.e_machine) != Elf::machine)
      reject(fmt::format("is for machine {}, not for ppc64 or the SPU", big(header_.e_machine)));
    if (big(header_.e_type) != ET_EXEC)
      reject("is not a static executable; link it first, with -static");
    if (program_.isa == Isa::ppc && (big(header_.e_flags) & EF_PPC64_ABI) > 1)
      reject("uses the ELFv2 ABI; the Cell's is ELFv1");
    load_segments();
    const auto sections = table<typename Elf::Section>(file_, big(header_.e_shoff),
                                                       big(header_.e_shnum), "table of sections");
    narrow_text(sections);
    read_symbols(sections);
    const auto named = program_.symbols.find(entry);
    if (!entry.empty() && named == program_.symbols.end())
      reject(fmt::format("has no symbol '{}'", entry));
    std::uint64_t start = entry.empty() ? big(header_.e_entry) : named->second;
    program_.is_executable = program_.isa == Isa::spu && entry.empty();
    if (program_.isa == Isa::ppc) {
      program_.toc = doubleword(big(header_.e_entry) + 8);
      if (entry.empty()) start = doubleword(start);
    }
    if (start % 4 != 0 || start - program_.origin >= 4 * program_.text_words)
      reject(fmt::format("starts at 0x{:x}, outside its code", start));
    program_.entry = static_cast<std::uint32_t>(start);
    program_.has_addresses = true;
    program_.signature = hand_written();
    return std::move(program_);
  }

 private:
  [[nodiscard]] std::vector<typename Elf::Segment> loadable_segments() const {
    auto segments = table<typename Elf::Segment>(file_, big(header_.e_phoff), big(header_.e_phnum),
                                                 "table of segments");
    for (const auto& segment : segments) {
      if (big(segment.p_type) == PT_INTERP) reject("needs shared libraries; link it with -static");
    }
    // As in libspe2, an overlay's segment is left for the program to fetch.
    std::erase_if(segments, [](const auto& s) {
      return big(s.p_type) != PT_LOAD || s.p_memsz == 0 || (big(s.p_flags) & overlay) != 0;
    });
    if (segments.empty()) reject("has nothing to load");
    std::ranges::sort(segments, {}, [](const auto& s) { return big(s.p_vaddr); });
    return segments;
  }

  void load_segments() {
    const auto segments = loadable_segments();
    const bool on_spu = program_.isa == Isa::spu;
    const std::uint64_t origin = on_spu ? 0 : big(segments[0].p_vaddr) & ~std::uint64_t{127};
    if (!on_spu && !is_ppe_origin(origin))
      reject(fmt::format("loads at 0x{:x}, outside 0x10000..0x80000000", origin));
    const std::uint64_t limit = on_spu ? spu::local_store_size : max_memory_size;
    std::vector<std::uint8_t> image;
    std::uint64_t end = 0;
    for (const auto& segment : segments) {
      const std::uint64_t offset = big(segment.p_vaddr) - origin;
      const std::uint64_t size = big(segment.p_memsz);
      const Bytes bytes = part(file_, big(segment.p_offset), big(segment.p_filesz), "segment");
      if (offset < end || bytes.size() > size)
        reject("has segments that overlap, or one that is smaller than its contents");
      if (offset > limit || size > limit - offset ||
          (!bytes.empty() && offset + bytes.size() > max_image_size)) {
        reject(fmt::format(
            "has a segment of {} bytes at 0x{:x}, beyond the {}", size, big(segment.p_vaddr),
            on_spu ? "local store" : "limit of 256 MiB of contents and 1 GiB in all"));
      }
      end = offset + size;
      if (bytes.empty()) continue;
      image.resize(offset);
      image.insert(image.end(), bytes.begin(), bytes.end());
      if ((big(segment.p_flags) & PF_X) != 0) program_.text_words = (image.size() + 3) / 4;
    }
    program_.origin = static_cast<std::uint32_t>(origin);
    program_.words = to_words(image);
    program_.zeros =
        static_cast<std::uint32_t>(end - std::min<std::uint64_t>(end, 4 * program_.words.size()));
  }

  /// An executable segment often ends with data.
  void narrow_text(const std::vector<typename Elf::Section>& sections) {
    std::uint64_t end = 0;
    for (const auto& section : sections) {
      if ((big(section.sh_flags) & SHF_EXECINSTR) != 0)
        end = std::max<std::uint64_t>(end, big(section.sh_addr) + big(section.sh_size));
    }
    if (end > program_.origin)
      program_.text_words = std::min(program_.text_words, (end - program_.origin + 3) / 4);
  }

  [[nodiscard]] std::uint64_t doubleword(std::uint64_t address) const {
    const std::uint64_t index = (address - program_.origin) / 4;
    if (index + 2 > program_.words.size())
      reject(fmt::format("has no function descriptor at 0x{:x}", address));
    return std::uint64_t{program_.words[index]} << 32 | program_.words[index + 1];
  }

  /// A ppc64 function's symbol names its descriptor; ours names its code.
  void read_symbols(const std::vector<typename Elf::Section>& sections) {
    using Symbol = typename Elf::Symbol;
    const auto found =
        std::ranges::find(sections, SHT_SYMTAB, [](const auto& s) { return big(s.sh_type); });
    if (found == sections.end()) return;
    if (big(found->sh_link) >= sections.size()) reject("has symbols without names");
    const auto& strings = sections[big(found->sh_link)];
    const Bytes names = part(file_, big(strings.sh_offset), big(strings.sh_size), "table of names");
    std::uint64_t budget = 4 * file_.size();  // names may share their bytes, but not without end
    for (const Symbol& symbol :
         table<Symbol>(file_, big(found->sh_offset), big(found->sh_size) / sizeof(Symbol),
                       "table of symbols")) {
      const int type = ELF32_ST_TYPE(symbol.st_info);
      if (symbol.st_name == 0 || symbol.st_shndx == 0 || type > STT_FUNC) continue;
      const Bytes rest = names.subspan(std::min<std::size_t>(big(symbol.st_name), names.size()));
      const std::string name(rest.begin(), std::ranges::find(rest, 0));
      if (name.size() >= budget) reject("has a damaged table of names");
      budget -= name.size();
      const std::size_t section = big(symbol.st_shndx);
      const bool is_descriptor = program_.isa == Isa::ppc && type == STT_FUNC &&
                                 section < sections.size() &&
                                 (big(sections[section].sh_flags) & SHF_EXECINSTR) == 0;
      program_.symbols[name] = is_descriptor ? doubleword(big(symbol.st_value))
                                             : big(symbol.st_value);  // globals come last
    }
  }

  Bytes file_;
  typename Elf::Header header_;
  Program program_;
};

}  // namespace

Program read_elf(Bytes file, const std::string& entry) {
  if (file.size() < EI_NIDENT || std::memcmp(file.data(), ELFMAG, SELFMAG) != 0)
    throw ValueError("this is not an ELF file");
  if (file[EI_DATA] != ELFDATA2MSB) reject("is little-endian, and the Cell is big-endian");
  if (file[EI_CLASS] == ELFCLASS32) return Reader<SpuElf>(file, Isa::spu).read(entry);
  return Reader<PpeElf>(file, Isa::ppc).read(entry);
}

}  // namespace synth::object
