#include "object/program.hpp"

#include <endian.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "isa/syntax.hpp"
#include "synth/isa/spu.hpp"
#include "synth/support/error.hpp"

namespace synth::object {

std::uint32_t Program::room_in_local_store() const {
  return buffers_begin != 0 ? buffers_begin : spu::local_store_size;
}

std::vector<std::uint32_t> to_words(std::span<const std::uint8_t> bytes) {
  std::vector<std::uint32_t> words((bytes.size() + 3) / 4);
  std::ranges::copy(bytes, reinterpret_cast<std::uint8_t*>(words.data()));
  for (std::uint32_t& word : words) word = be32toh(word);
  return words;
}

std::vector<std::uint8_t> to_bytes(std::span<const std::uint32_t> words) {
  std::vector<std::uint8_t> bytes(words.size_bytes());
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::uint32_t word = htobe32(words[i]);
    std::memcpy(&bytes[4 * i], &word, 4);
  }
  return bytes;
}

std::string listing(const Program& program, const std::function<std::string(Where)>& source_line) {
  isa::Names names;
  for (const auto& [name, address] : program.symbols) {
    if (address >= program.origin && address % 4 == 0)
      names.emplace((address - program.origin) / 4, name);
  }
  isa::Names comments;
  Where last;
  for (std::size_t word = 0; source_line && word < program.lines.size(); ++word) {
    const Where where = program.lines[word];
    if (where.file == nullptr || (where.file == last.file && where.line == last.line)) continue;
    comments.emplace(word, where.prefix(source_line(where)));
    last = where;
  }
  return isa::disassemble(program.isa, program.words, program.text_words, names, comments);
}

bool fits_local_store(const Program& program) {
  return program.isa != Isa::spu || program.memory_size() <= program.room_in_local_store();
}

void check_fits_local_store(const Program& program) {
  if (fits_local_store(program)) return;
  throw SynthesisError(fmt::format("the program has {} bytes, and the local store has room for {}",
                                   program.memory_size(), program.room_in_local_store()));
}

}  // namespace synth::object
