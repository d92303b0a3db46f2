#include <cstring>

#include "object/elf.hpp"
#include "object/elf_format.hpp"
#include "synth/support/error.hpp"

namespace synth::object {
namespace {

using Bytes = std::vector<std::uint8_t>;

template <class Field>
void put(Field& field, std::uint64_t value) {
  field = big(static_cast<Field>(value));
}

template <class T>
void append(Bytes& bytes, const T& record) {
  const auto raw = std::bit_cast<std::array<std::uint8_t, sizeof(T)>>(record);
  bytes.insert(bytes.end(), raw.begin(), raw.end());
}

std::size_t add_string(Bytes& table, const std::string& text) {
  table.insert(table.end(), text.c_str(), text.c_str() + text.size() + 1);
  return table.size() - text.size() - 1;
}

struct Section {
  std::string name;
  std::uint32_t type;
  std::uint64_t flags;
  Bytes bytes{};
  std::uint64_t address = 0;
  std::uint64_t zeros = 0;  // the size of a section without bytes
  std::uint32_t link = 0;
  std::uint32_t info = 0;
  std::uint64_t entry_size = 0;
};

/// Sections 1 and 2 are the symbols and all names. Each later section with an address is a segment.
template <class Elf>
class Writer {
 public:
  static constexpr std::uint32_t symbol_table = 1, name_table = 2;

  Writer()
      : sections_{{"", SHT_NULL, 0},
                  {".symtab", SHT_SYMTAB, 0, {}, 0, 0, name_table, 1, sizeof(typename Elf::Symbol)},
                  {".strtab", SHT_STRTAB, 0, {0}}} {
    append(sections_[symbol_table].bytes, typename Elf::Symbol{});
  }

  std::uint32_t add(Section section) {
    sections_.push_back(std::move(section));
    return static_cast<std::uint32_t>(sections_.size()) - 1;
  }

  /// Local symbols come first.
  void add_symbol(const std::string& name, int binding, int type, std::uint32_t section,
                  std::uint64_t value, std::uint64_t size = 0) {
    typename Elf::Symbol symbol{};
    put(symbol.st_name, add_string(sections_[name_table].bytes, name));
    put(symbol.st_info, ELF32_ST_INFO(binding, type));
    put(symbol.st_shndx, section);
    put(symbol.st_value, value);
    put(symbol.st_size, size);
    append(sections_[symbol_table].bytes, symbol);
    if (binding == STB_LOCAL) sections_[symbol_table].info += 1;
  }

  Bytes finish(int type, std::uint64_t entry) {
    std::vector<std::size_t> names;
    for (const Section& section : sections_)
      names.push_back(add_string(sections_[name_table].bytes, section.name));
    Bytes file(sizeof(typename Elf::Header) + sections_.size() * sizeof(typename Elf::Segment));
    Bytes section_headers(sizeof(typename Elf::Section));
    Bytes segments;
    for (std::size_t i = 1; i < sections_.size(); ++i) {
      const Section& section = sections_[i];
      const bool loads = type == ET_EXEC && (section.flags & SHF_ALLOC) != 0;
      file.resize(file.size() + (section.address - file.size()) % (loads ? Elf::page_size : 16));
      append(section_headers, section_header(section, names[i], file.size()));
      if (loads) append(segments, segment(section, file.size()));
      file.insert(file.end(), section.bytes.begin(), section.bytes.end());
    }
    file.resize((file.size() + 7) & ~std::size_t{7});
    Bytes start;
    append(start,
           header(type, entry, segments.size() / sizeof(typename Elf::Segment), file.size()));
    std::ranges::copy(segments, std::ranges::copy(start, file.begin()).out);
    file.insert(file.end(), section_headers.begin(), section_headers.end());
    return file;
  }

 private:
  static typename Elf::Section section_header(const Section& section, std::size_t name,
                                              std::size_t offset) {
    typename Elf::Section header{};
    put(header.sh_name, name);
    put(header.sh_type, section.type);
    put(header.sh_flags, section.flags);
    put(header.sh_addr, section.address);
    put(header.sh_offset, offset);
    put(header.sh_size, section.bytes.size());
    put(header.sh_link, section.link);
    put(header.sh_info, section.info);
    put(header.sh_addralign, section.address % 8 == 0 ? 8 : 4);
    put(header.sh_entsize, section.entry_size);
    return header;
  }

  static typename Elf::Segment segment(const Section& section, std::size_t offset) {
    typename Elf::Segment segment{};
    put(segment.p_type, PT_LOAD);
    put(segment.p_flags, PF_R | PF_W | PF_X);  // text and data may share a page
    put(segment.p_offset, offset);
    put(segment.p_vaddr, section.address);
    put(segment.p_paddr, section.address);
    put(segment.p_filesz, section.bytes.size());
    put(segment.p_memsz, section.bytes.size() + section.zeros);
    put(segment.p_align, Elf::page_size);
    return segment;
  }

  [[nodiscard]] typename Elf::Header header(int type, std::uint64_t entry, std::size_t segments,
                                            std::size_t section_offset) const {
    typename Elf::Header header{
        {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, Elf::file_class, ELFDATA2MSB, EV_CURRENT}};
    put(header.e_type, type);
    put(header.e_machine, Elf::machine);
    put(header.e_version, EV_CURRENT);
    put(header.e_entry, entry);
    put(header.e_phoff, segments != 0 ? sizeof header : 0);
    put(header.e_shoff, section_offset);
    put(header.e_flags, Elf::machine == EM_PPC64 ? 1 : 0);  // the ABI's version
    put(header.e_ehsize, sizeof header);
    put(header.e_phentsize, sizeof(typename Elf::Segment));
    put(header.e_phnum, segments);
    put(header.e_shentsize, sizeof(typename Elf::Section));
    put(header.e_shnum, sections_.size());
    put(header.e_shstrndx, name_table);
    return header;
  }

  std::vector<Section> sections_;
};

template <class Elf>
Bytes executable(const Program& program) {
  Writer<Elf> writer;
  // Loaders move whole quadwords.
  std::vector<std::uint32_t> words = program.words;
  words.resize((words.size() + 3) & ~std::size_t{3});
  const std::size_t text_words = (program.text_words + 3) & ~std::size_t{3};
  const std::uint64_t data_address = program.origin + 4 * text_words;
  const std::uint64_t end =
      (program.origin + 4 * words.size() + program.zeros + 15) & ~std::uint64_t{15};
  const std::uint32_t text =
      writer.add({".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR,
                  to_bytes(std::span(words).first(text_words)), program.origin});
  std::uint32_t data = text;
  if (end > data_address) {
    data = writer.add({".data", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE,
                       to_bytes(std::span(words).subspan(text_words)), data_address,
                       end - program.origin - 4 * words.size()});
  }
  for (const auto& [name, address] : program.symbols)
    writer.add_symbol(name, STB_GLOBAL, STT_NOTYPE, address < data_address ? text : data, address);
  if (program.isa == Isa::spu) return writer.finish(ET_EXEC, program.entry);

  const std::uint64_t descriptor = (end + Elf::page_size - 1) & ~std::uint64_t{Elf::page_size - 1};
  Bytes bytes;
  for (const std::uint64_t field : {std::uint64_t{program.entry}, program.toc, std::uint64_t{0}})
    append(bytes, big(field));
  writer.add({".opd", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, bytes, descriptor});
  return writer.finish(ET_EXEC, descriptor);
}

}  // namespace

Bytes write_executable(const Program& program) {
  return program.isa == Isa::spu ? executable<SpuElf>(program) : executable<PpeElf>(program);
}

Bytes write_object(const Program& program, const std::string& name) {
  if (program.has_addresses || program.text_words != program.words.size() || program.zeros != 0) {
    throw ValueError(
        "this code has data or absolute addresses, so it cannot be an object; write it as an "
        "executable");
  }
  if (name.empty() || name.find('\0') != std::string::npos)
    throw ValueError("the function needs a name, without a null character");
  Writer<PpeElf> writer;
  const std::uint32_t text =
      writer.add({".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, to_bytes(program.words)});
  const std::uint32_t descriptors =
      writer.add({".opd", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, Bytes(24)});
  writer.add_symbol("", STB_LOCAL, STT_SECTION, text, 0);
  writer.add_symbol(name, STB_GLOBAL, STT_FUNC, descriptors, 0, 4 * program.words.size());
  Bytes relocations;
  append(relocations, Elf64_Rela{0, big(ELF64_R_INFO(1, R_PPC64_ADDR64)),
                                 big<Elf64_Sxword>(program.entry - program.origin)});
  append(relocations, Elf64_Rela{big<Elf64_Addr>(8), big(ELF64_R_INFO(0, R_PPC64_TOC)), 0});
  writer.add({".rela.opd", SHT_RELA, SHF_INFO_LINK, relocations, 0, 0, Writer<PpeElf>::symbol_table,
              descriptors, sizeof(Elf64_Rela)});
  writer.add({".note.GNU-stack", SHT_PROGBITS, 0});
  return writer.finish(ET_REL, 0);
}

}  // namespace synth::object
