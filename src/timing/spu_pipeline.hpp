// When an SPU issues each instruction. docs/timing.md says which rules are published.
#pragma once

#include "isa/table.hpp"
#include "timing/issue.hpp"

namespace synth::timing {

inline constexpr int branch_penalty = 18, double_stall = 6;
/// A hint needs this many instructions between it and its branch, and this many cycles.
inline constexpr int hint_distance = 8, hint_latency = 15;
/// The fetch erratum: this many instructions in a straight line from a hinted target may hang the
/// SPU, unless an hbrp is among the first few and a second one follows.
inline constexpr int erratum_run = 48;
inline constexpr std::array erratum_hbrp_within{6, 22};

constexpr bool is_odd(isa::Unit unit) { return unit >= isa::Unit::odd0; }
constexpr int spu_latency(isa::Unit unit) {
  constexpr std::array latencies{0, 2, 4, 6, 7, 13, 0, 4, 6, hint_latency};
  return latencies[static_cast<int>(unit) - static_cast<int>(isa::Unit::even0)];
}
/// The bit that makes an hbr an hbrp.
inline constexpr std::uint32_t prefetch_bit = 0x100000;

/// What the pipeline needs to know of an instruction.
struct SpuDemand {
  enum class Kind : std::uint8_t { plain, memory, branch, hint, prefetch, sync, stalling };
  static constexpr std::uint8_t nothing_read = 128, nothing_written = 129;

  SpuDemand() = default;
  SpuDemand(const isa::Row& row, std::uint32_t word, bool is_powerxcell);

  std::array<std::uint8_t, 3> reads{nothing_read, nothing_read, nothing_read};
  std::uint8_t writes = nothing_written;
  std::uint8_t latency = 0;
  bool odd = false;
  Kind kind = Kind::plain;
  std::int16_t hinted = 0;  // the distance to a hint's branch
};

class SpuPipeline : public Issue {
 public:
  static constexpr std::uint32_t not_taken = ~0U;

  /// The earliest cycle that the operands allow.
  [[nodiscard]] Cycle ready_at(const SpuDemand& demand) const {
    return std::max({ready_[demand.reads[0]], ready_[demand.reads[1]], ready_[demand.reads[2]]});
  }
  /// `target` is where a branch has gone, or where a hint says that one will.
  void issue(const SpuDemand& demand, std::uint32_t address, std::uint32_t target, Causes& account);
  /// DMA takes the local store's port for a cycle.
  void lend_port(Cycle when) {
    port_lent_until_ = std::max({port_lent_until_, when, now()}) + port_period;
  }

  /// Whether the last instruction ended a run that the fetch erratum could hang.
  [[nodiscard]] bool met_erratum() const { return straight_ == erratum_run && !is_guarded(); }

 private:
  static constexpr int port_period = 16, line_length = 32, fetch_latency = 15;
  static constexpr Cycle fetched = -fetch_latency;

  void use_port(Causes& account);
  void resolve(std::uint32_t address, std::uint32_t target, bool is_hinted, Causes& account);
  [[nodiscard]] bool is_guarded() const { return prefetches_ == std::ssize(erratum_hbrp_within); }

  std::array<Cycle, 130> ready_{};
  Cycle port_lent_until_ = 0;
  /// When the next two lines of instructions get the port.
  std::array<Cycle, 2> fetches_{fetched, fetched};
  int in_line_ = 0;

  struct Hint {
    std::uint32_t branch = not_taken;
    std::uint32_t target = 0;
    Cycle ready = 0;
    std::uint64_t counts_from = 0;  // in instructions
  } hint_;
  std::uint64_t count_ = 0;
  std::uint64_t straight_ = erratum_run + 1;  // instructions since a hinted target
  int prefetches_ = 0;
};

}  // namespace synth::timing
