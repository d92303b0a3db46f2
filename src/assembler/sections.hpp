// The assembler's output: sections of bytes, and the holes in them that wait for a value.
#pragma once

#include <deque>

#include "assembler/expressions.hpp"
#include "isa/table.hpp"
#include "object/program.hpp"

namespace synth::assembler {

/// An instruction whose operands may not all be known yet.
struct Draft {
  const isa::Row* row;
  std::array<Value, isa::max_operands> operands{};
  std::array<int, isa::max_operands> columns{};
  std::uint32_t extra_bits = 0;  // of a branch hint
  Position position{};
};

class Sections {
 public:
  /// In the order they are laid out.
  enum class Kind : std::uint8_t { text, data, zeros, discarded };

  Sections(Isa isa, Expressions& expressions, const char* file);

  /// `kind` counts only for a new section.
  void enter(const std::string& name, Kind kind, Scanner& in);
  void enter_previous() { std::swap(current_, previous_); }
  void push() { stack_.emplace_back(current_, previous_); }
  void pop(Scanner& in);

  [[nodiscard]] Value here() const { return {sections_[current_].size, current_}; }
  [[nodiscard]] bool in_text() const { return sections_[current_].kind == Kind::text; }

  void add(const Draft& draft);
  void add(Value value, int size, Position position);
  /// `count` copies of the low `size` bytes of `pattern`.
  void fill(std::int64_t count, int size, std::uint64_t pattern, Position position);
  void require_alignment(std::int64_t alignment);

  object::Program finish(std::uint32_t origin);

 private:
  struct Section {
    Kind kind;
    std::vector<std::uint8_t> bytes{};
    std::int64_t size = 0;
    std::int64_t alignment = 4;
    std::vector<int> lines{};  // by word, in text
  };
  struct DataHole {
    Value place;
    Value value;
    int size;
    Position position;
  };

  [[nodiscard]] std::int64_t code_address(std::int64_t target) const;
  void note_use(const Resolved& value, std::int64_t place, bool has_room);
  std::uint32_t encode(const Draft& draft, std::int64_t address);
  std::uint64_t encode(const DataHole& hole);
  void patch(Value place, int size, std::uint64_t bits);
  std::vector<std::int64_t> lay_out(object::Program& program);

  Isa isa_;
  Expressions& expressions_;
  const char* file_;
  std::vector<Section> sections_{{Kind::text}};
  std::unordered_map<std::string, int> names_{{".text", 0}};
  int current_ = 0;
  int previous_ = 0;
  std::vector<std::pair<int, int>> stack_;
  std::deque<std::pair<Value, Draft>> drafts_;
  std::vector<DataHole> holes_;
  std::vector<std::int64_t> addresses_;  // of the sections, once they are laid out
  std::int64_t image_size_ = 0;
  std::int64_t memory_size_ = 0;
  bool has_addresses_ = false;
  std::vector<object::AddressUse> address_uses_;
};

}  // namespace synth::assembler
