// Finished machine code, and what a caller must know to run it. This is where synthesis ends.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "object/lines.hpp"
#include "synth/isa/instruction.hpp"
#include "synth/support/dtype.hpp"
#include "synth/support/where.hpp"

namespace synth::object {

struct Parameter {
  std::string name;
  DType dtype;
  int rank = 0;  // 0 for a scalar
  bool written = false;
  std::optional<ArrayView> bound{};
  /// The kernel has taken its address, through which anyone may write.
  bool exposed = false;
};

struct ResultType {
  DType dtype;
  int lanes;
};

struct Signature {
  /// Two parameters, by index.
  using Pair = std::pair<int, int>;

  std::vector<Parameter> parameters{};
  bool takes_rank = false;
  /// After the rank and the number of workers: the address of zeroed memory that they share.
  bool takes_workspace = false;
  /// Hand-written code, which takes any arguments in the ABI's registers.
  bool untyped = false;
  /// Raw instructions may write to any array that allows it.
  bool has_raw_code = false;

  std::optional<ResultType> result{};
  /// Without a typed result: whether r3, or an SPU's normal stop code, is the result.
  bool returns_register = false;

  std::vector<Pair> equal_lengths{};
  std::vector<Pair> disjoint{};
  /// Iterations may run out of order, so a written array cannot partly overlap another.
  bool reorders = false;
  /// An array that every worker would write in full, or -1.
  int unshared_write = -1;

  /// How many registers the arguments take.
  [[nodiscard]] int value_count() const {
    int count = (takes_rank ? 2 : 0) + (takes_workspace ? 1 : 0);
    for (const Parameter& parameter : parameters) count += 1 + parameter.rank;
    return count;
  }

  [[nodiscard]] std::vector<std::string> declared_names() const {
    std::vector<std::string> names;
    for (const Parameter& parameter : parameters) {
      if (!parameter.bound) names.push_back(parameter.name);
    }
    return names;
  }

  /// The parameters' indices in the order they are passed: bound arrays come last.
  [[nodiscard]] std::vector<int> passing_order() const {
    std::vector<int> order;
    for (const bool bound : {false, true}) {
      for (int i = 0; i < static_cast<int>(parameters.size()); ++i) {
        if (parameters[i].bound.has_value() == bound) order.push_back(i);
      }
    }
    return order;
  }
};

/// Where PPE code goes unless it has an address of its own. An SPU's goes to 0.
inline constexpr std::uint32_t default_ppe_origin = 0x10000;
constexpr std::uint32_t default_origin(Isa isa) { return isa == Isa::ppc ? default_ppe_origin : 0; }
/// Whether PPE code can be loaded there.
constexpr bool is_ppe_origin(std::uint64_t address) {
  return address % 128 == 0 && address >= default_ppe_origin && address <= 1U << 31;
}

/// The limits of a program's image, without and with the zeros that follow it.
inline constexpr std::uint64_t max_image_size = 256 << 20, max_memory_size = 1 << 30;

/// A trap or a halt that guards a subscript. The message has {index} and {extent} to fill in.
struct Guard {
  std::string message;
  int index_register;
  int extent_register;
};

/// A word that depends on where the program's labels are.
struct AddressUse {
  std::size_t word;
  bool is_whole;  // the word, or its operand for a label, is the address itself
};

/// A named part of the local store. Those that are in use at different times may overlap.
struct Area {
  std::string name;
  std::uint32_t address;
  std::uint32_t size;

  bool operator==(const Area&) const = default;
};

/// What was done to a loop or a subscript, and why.
struct Remark {
  Where where;
  std::string text;
  bool is_warning;  // the user asked for something else
};

/// The places of code that no line of the user's stands for.
namespace overhead {
inline constexpr const char* lookup = "<cache lookup>";
inline constexpr const char* write_back = "<cache write-back>";
inline constexpr const char* barrier = "<barrier>";
}  // namespace overhead

struct Program {
  Isa isa = Isa::ppc;
  std::uint32_t origin = default_origin(isa);
  /// The image: the text, then any data.
  std::vector<std::uint32_t> words{};
  std::size_t text_words = 0;
  /// Bytes of zeros after the image.
  std::uint32_t zeros = 0;
  std::uint32_t entry = origin;
  std::uint64_t toc = 0;  // for the PPE's r2
  /// Whether some word depends on the origin.
  bool has_addresses = false;
  /// Those words, for an SPU program that is not from an ELF file.
  std::vector<AddressUse> address_uses{};
  /// An SPU program from an ELF file: it is entered as libspe2 does, and has an exit status.
  bool is_executable = false;
  std::map<std::string, std::uint64_t> symbols{};

  Lines lines{};
  /// By word.
  std::map<std::size_t, Guard> guards{};
  /// How much stack the code needs, unless it is all hand-written.
  std::optional<std::uint32_t> stack_size{};
  /// The local store from here up is taken by buffers and the stack, if it is not 0.
  std::uint32_t buffers_begin = 0;
  std::vector<Area> areas{};
  Signature signature{};
  /// A slower twin, for arrays whose overlap the signature refuses.
  std::shared_ptr<const Program> for_overlap{};
  /// For a PPE program that has been offloaded: what the SPUs run. It has the same parameters.
  std::shared_ptr<const Program> on_spus{};
  bool needs_one_spu = false;  // its loops must keep their order
  /// The code that takes turns at the origin of each.
  std::vector<Program> overlays{};
  std::vector<Remark> remarks{};

  [[nodiscard]] std::span<const std::uint32_t> text() const {
    return std::span(words).first(text_words);
  }
  /// Whether it is SPU code from an ELF file that is entered at a symbol, and so may return.
  [[nodiscard]] bool is_spu_function() const {
    return isa == Isa::spu && has_addresses && address_uses.empty() && !is_executable;
  }
  /// In bytes, with the zeros.
  [[nodiscard]] std::size_t memory_size() const { return 4 * words.size() + zeros; }
  /// The bytes below an SPU program's buffers.
  [[nodiscard]] std::uint32_t room_in_local_store() const;
};

/// The signature of code that was not generated.
inline Signature hand_written() {
  return {.untyped = true, .has_raw_code = true, .returns_register = true};
}

/// Big-endian bytes as words, with zeros to fill the last, and back.
std::vector<std::uint32_t> to_words(std::span<const std::uint8_t> bytes);
std::vector<std::uint8_t> to_bytes(std::span<const std::uint32_t> words);

/// False only for an SPU program that runs into its buffers, or off the local store.
bool fits_local_store(const Program& program);
/// Throws SynthesisError unless it does fit.
void check_fits_local_store(const Program& program);

/// Source that assembles to the same words. With `source_line`, comments show the user's lines.
std::string listing(const Program& program,
                    const std::function<std::string(Where)>& source_line = {});

}  // namespace synth::object
