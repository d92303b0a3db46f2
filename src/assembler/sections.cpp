#include "assembler/sections.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "support/bytes.hpp"
#include "synth/support/error.hpp"

namespace synth::assembler {
namespace {

using std::int64_t;

constexpr std::size_t max_sections = 100'000;

/// GNU as takes a 32-bit pattern for its signed value, and a half for whichever value fits.
int64_t fitted(const isa::Field& field, const Resolved& value) {
  if (field.accepts(value.number)) return value.number;
  if (value.is_half) return static_cast<std::int16_t>(value.number);
  return value.number >> 31 == 1 && field.accepts(static_cast<std::int32_t>(value.number))
             ? static_cast<std::int32_t>(value.number)
             : value.number;
}

}  // namespace

Sections::Sections(Isa isa, Expressions& expressions, const char* file)
    : isa_(isa), expressions_(expressions), file_(file) {}

void Sections::enter(const std::string& name, Kind kind, Scanner& in) {
  const auto [entry, added] = names_.try_emplace(name, static_cast<int>(sections_.size()));
  if (added) sections_.push_back({kind});
  if (sections_.size() > max_sections) in.fail("there are more than 100,000 sections");
  previous_ = std::exchange(current_, entry->second);
}

void Sections::pop(Scanner& in) {
  if (stack_.empty()) in.fail("no section was pushed");
  std::tie(current_, previous_) = stack_.back();
  stack_.pop_back();
}

void Sections::require_alignment(int64_t alignment) {
  sections_[current_].alignment = std::max(sections_[current_].alignment, alignment);
}

void Sections::fill(int64_t count, int size, std::uint64_t pattern, Position position) {
  Section& section = sections_[current_];
  const bool stored = section.kind != Kind::zeros;
  if (count < 0) throw Mistake{position, fmt::format("the size is {}, which is negative", count)};
  const int64_t total = std::min<int64_t>(count, object::max_memory_size + 1) * size;
  memory_size_ += total;
  image_size_ += stored ? total : 0;
  if (memory_size_ > int64_t{object::max_memory_size} ||
      image_size_ > int64_t{object::max_image_size}) {
    throw Mistake{position, "the program would exceed 256 MiB of contents, or 1 GiB in all"};
  }
  if (!stored && pattern != 0) throw Mistake{position, "this section can hold only zeros"};
  const int64_t start = std::exchange(section.size, section.size + total);
  if (!stored) return;
  if (count == 1) {
    for (int i = size; i-- > 0;)
      section.bytes.push_back(static_cast<std::uint8_t>(pattern >> 8 * i));
    return;
  }
  section.bytes.resize(section.size);
  for (int64_t at = start; pattern != 0 && at < section.size; at += size)
    patch({at, current_}, size, pattern);
}

void Sections::patch(Value place, int size, std::uint64_t bits) {
  write_bytes(&sections_[place.section].bytes[place.number], size, std::endian::big, bits);
}

/// A ppc64 function's symbol names its descriptor. A linker makes a branch to it go to the code.
int64_t Sections::code_address(int64_t target) const {
  const auto opd = names_.find(".opd");
  if (opd == names_.end()) return target;
  const std::span<const std::uint8_t> bytes = sections_[opd->second].bytes;
  const auto offset = static_cast<std::uint64_t>(target) - addresses_[opd->second];
  return offset < bytes.size() && bytes.size() - offset >= 8
             ? object::to_words(bytes.subspan(offset + 4, 4))[0]
             : target;
}

void Sections::note_use(const Resolved& value, int64_t place, bool has_room) {
  if (value.addresses == 0 && !value.uses_origin) return;
  has_addresses_ = true;
  const bool is_whole =
      has_room && place % 4 == 0 && value.addresses == 1 && !value.uses_origin && !value.is_half;
  if (isa_ == Isa::spu) address_uses_.push_back({static_cast<std::size_t>(place / 4), is_whole});
}

std::uint32_t Sections::encode(const Draft& draft, int64_t address) {
  const isa::Row& row = *draft.row;
  std::array<isa::Operand, isa::max_operands> operands;
  Position position = draft.position;
  const auto at_operand = [&](std::size_t i) {
    return Position{position.line, draft.columns[i], position.called_from};
  };
  for (std::size_t i = 0; i < row.arity; ++i) {
    operands[i].value = draft.operands[i].number;
    if (draft.operands[i].is_plain() && row.fields[i]->accepts(operands[i].value)) continue;
    Resolved value = expressions_.resolve(draft.operands[i], at_operand(i));
    if (row.fields[i]->role == isa::Role::relative && value.addresses == 1)
      value = {
          static_cast<int64_t>(static_cast<std::uint64_t>(code_address(value.number)) - address), 0,
          value.uses_origin};
    note_use(value, address, row.fields[i]->role == isa::Role::absolute);
    operands[i].value = fitted(*row.fields[i], value);
  }
  try {
    return Instruction(row, std::span(operands).first(row.arity)).word() | draft.extra_bits;
  } catch (const SynthesisError& error) {
    for (std::size_t i = row.arity; i-- > 0;) {
      if (!row.fields[i]->accepts(operands[i].value)) position = at_operand(i);
    }
    throw Mistake{position, error.what()};
  }
}

std::uint64_t Sections::encode(const DataHole& hole) {
  const Resolved value = expressions_.resolve(hole.value, hole.position);
  if (!hole.value.is_plain())
    note_use(value, addresses_[hole.place.section] + hole.place.number, hole.size == 4);
  const int bits = 8 * hole.size;
  if (bits < 64 && value.number >> bits != 0 && value.number >> bits != -1) {
    throw Mistake{hole.position, fmt::format("{} does not fit {} bits", value.number, bits)};
  }
  return static_cast<std::uint64_t>(value.number);
}

void Sections::add(const Draft& draft) {
  Section& section = sections_[current_];
  if (section.size % 4 != 0)
    throw Mistake{draft.position, "an instruction must start at a multiple of 4; use .balign 4"};
  const bool known = std::ranges::all_of(draft.operands, &Value::is_plain);
  if (!known) drafts_.emplace_back(here(), draft);
  fill(1, 4, known ? encode(draft, 0) : draft.row->encoding.bits | 1, draft.position);
  section.lines.resize(section.size / 4 - 1);
  section.lines.push_back(draft.position.line);
}

void Sections::add(Value value, int size, Position position) {
  const DataHole hole{here(), value, size, position};
  if (!value.is_plain()) holes_.push_back(hole);
  fill(1, size, value.is_plain() ? encode(hole) : 1, position);
}

std::vector<int64_t> Sections::lay_out(object::Program& program) {
  std::vector<int64_t> addresses(sections_.size());
  int64_t end = program.origin;
  for (const Kind kind : {Kind::text, Kind::data, Kind::zeros}) {
    for (std::size_t i = 0; i < sections_.size(); ++i) {
      const Section& section = sections_[i];
      if (section.kind != kind) continue;
      // Data keeps out of the quadwords of the text, so that a store to it is no change of code.
      const int64_t alignment =
          std::max<int64_t>(section.alignment, kind != Kind::text && section.size != 0 ? 16 : 1);
      addresses[i] = (end + alignment - 1) & -alignment;
      end = addresses[i] + section.size;
    }
    const int64_t size = end - program.origin;
    if (size > static_cast<int64_t>(kind == Kind::zeros ? object::max_memory_size
                                                        : object::max_image_size)) {
      throw Mistake{
          {1, 1},
          "with its alignments, the program would exceed 256 MiB of contents, or 1 GiB in all"};
    }
    if (kind == Kind::text) program.text_words = (size + 3) / 4;
    if (kind == Kind::data) program.words.resize((size + 3) / 4);
    program.zeros =
        static_cast<std::uint32_t>(std::max<int64_t>(size - 4 * std::ssize(program.words), 0));
  }
  return addresses;
}

object::Program Sections::finish(std::uint32_t origin) {
  object::Program program{.isa = isa_, .origin = origin, .signature = object::hand_written()};
  const std::vector<int64_t>& addresses = addresses_ = lay_out(program);
  // Code can reach 32 KiB to either side of the TOC's base.
  const auto toc = names_.find(".toc");
  program.toc = (toc != names_.end() ? addresses[toc->second]
                                     : (origin + 4 * program.text_words + 15) & ~15U) +
                0x8000;
  expressions_.place_sections(addresses, static_cast<int64_t>(program.toc));

  for (const DataHole& hole : holes_) {
    if (sections_[hole.place.section].kind != Kind::discarded)
      patch(hole.place, hole.size, encode(hole));
  }
  for (const auto& [place, draft] : drafts_)
    patch(place, 4, encode(draft, addresses[place.section] + place.number));
  std::vector<int> lines(program.text_words);
  for (std::size_t i = 0; i < sections_.size(); ++i) {
    const Section& section = sections_[i];
    if (section.kind > Kind::data) continue;
    const int64_t first = (addresses[i] - origin) / 4;
    std::ranges::copy(object::to_words(section.bytes), program.words.begin() + first);
    for (std::size_t word = 0; section.kind == Kind::text && word < section.lines.size(); ++word) {
      lines[first + word] = section.lines[word];
    }
  }
  for (auto& label : expressions_.labels()) program.symbols.insert(std::move(label));
  program.has_addresses = has_addresses_;
  program.address_uses = std::move(address_uses_);

  for (const int line : lines) program.lines.add({file_, line});
  return program;
}

}  // namespace synth::assembler
