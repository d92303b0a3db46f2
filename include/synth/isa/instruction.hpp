// Instructions and their operands, for any of the instruction sets.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <span>
#include <string>

namespace synth {

/// `ppc` includes VMX.
enum class Isa : std::uint8_t { ppc, spu };

namespace isa {

struct Row;

/// What an operand is. The register files come first.
enum class Kind : std::uint8_t { gpr, fpr, vr, cr, spu, immediate, label };

constexpr bool is_register(Kind kind) { return kind < Kind::immediate; }

/// Names the stream that a label or a variable's register belongs to. 0 is no stream.
using Owner = std::uint32_t;

struct Operand {
  Kind kind = Kind::immediate;
  Owner owner = 0;  // if set, `value` is a symbol that the stream resolves later
  std::int64_t value = 0;
};

template <Kind K>
struct Register {
  int number;
};

/// A number for each thing that a stream keeps track of: a register read, a register written, a
/// row.
namespace mark {
inline constexpr std::uint16_t unknown = 0, nothing = 1, count = 4096;
constexpr std::uint16_t of(Kind kind, std::int64_t reg, bool written) {
  return is_register(kind) ? static_cast<std::uint16_t>(256 * (1 + static_cast<int>(kind)) +
                                                        (written ? 128 : 0) + reg)
                           : nothing;
}
constexpr std::uint16_t of(Isa isa, int row) {
  return static_cast<std::uint16_t>((isa == Isa::spu ? 1536 : 2048) + row);
}
}  // namespace mark

struct FieldRef;
template <const FieldRef&... Fields>
struct Mnemonic;

constexpr std::size_t max_operands = 5;

}  // namespace isa

/// A place in a stream: made by `label()`, placed by `bind()`.
struct Label {
  isa::Owner owner = 0;
  int id = 0;
};

/// One instruction whose operands have passed their range checks.
class Instruction {
 public:
  /// Operands are in GNU assembler order and units. Throws TypeError or SynthesisError.
  Instruction(const isa::Row& row, std::span<const isa::Operand> operands);

  [[nodiscard]] const isa::Row& row() const { return *row_; }
  [[nodiscard]] isa::Owner owner() const { return owner_; }
  [[nodiscard]] std::int32_t operand(std::size_t index) const { return operands_[index]; }
  [[nodiscard]] bool is_symbol(std::size_t index) const { return ((symbols_ >> index) & 1) != 0; }

  /// The marks of the row and of the first four operands; only those can be registers. They are
  /// unknown unless the word was encoded at once.
  [[nodiscard]] const std::array<std::uint16_t, 5>& marks() const { return marks_; }

  /// Gives a symbol its final value, with a range check.
  void resolve(std::size_t index, std::int64_t value);
  /// Makes an operand stand for a symbol of the instruction's stream.
  void rename(std::size_t index, int symbol) {
    operands_[index] = symbol;
    symbols_ |= 1U << index;
    marks_ = {};
  }

  /// The machine word. Throws SynthesisError while a symbol is unresolved.
  [[nodiscard]] std::uint32_t word() const {
    return marks_[0] != isa::mark::unknown ? word_ : encode();
  }
  /// The instruction in GNU syntax.
  [[nodiscard]] std::string str() const;

 private:
  template <const isa::FieldRef&...>
  friend struct isa::Mnemonic;

  /// For operands that have been checked and encoded.
  Instruction(std::uint32_t word, const isa::Row& row, std::same_as<std::int32_t> auto... operands)
      : row_(&row), operands_{operands...}, word_(word) {}

  [[nodiscard]] std::uint32_t encode() const;

  const isa::Row* row_;
  std::array<std::int32_t, isa::max_operands> operands_{};
  isa::Owner owner_ = 0;
  std::uint32_t word_ = 0;
  std::array<std::uint16_t, 5> marks_{};
  std::uint8_t symbols_ = 0;
};

}  // namespace synth
