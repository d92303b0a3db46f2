// When a PPE thread issues each instruction: in order, two to different units, with a branch
// predictor and two data caches. Every figure is an assumption; docs/timing.md lists them.
#pragma once

#include <vector>

#include "isa/table.hpp"
#include "timing/issue.hpp"

namespace synth::timing {

struct PpeDemand {
  static constexpr std::uint8_t nothing_read = 100, nothing_written = 101;

  PpeDemand() = default;
  PpeDemand(const isa::Row& row, std::uint32_t word);

  /// For a load or a store, given the general registers.
  [[nodiscard]] std::uint64_t address(const std::uint64_t* gprs) const {
    return (base >= 0 ? gprs[base] : 0) + (index >= 0 ? gprs[index] : 0) + offset;
  }

  std::array<std::uint8_t, 4> reads{nothing_read, nothing_read, nothing_read, nothing_read};
  std::array<std::uint8_t, 2> writes{nothing_written, nothing_written};
  std::uint8_t latency = 0;
  std::uint8_t port = 0;  // two instructions pair only on different ones
  bool blocks = false;    // nothing issues until it is done
  bool loads = false;
  bool stores = false;
  bool branches = false;
  std::int8_t base = -1;
  std::int8_t index = -1;
  std::int32_t offset = 0;
};

class PpePipeline : public Issue {
 public:
  /// `data` is the address of a load or a store.
  void issue(const PpeDemand& demand, std::uint64_t address, std::uint64_t data, bool taken,
             Causes& account);

 private:
  /// Returns the cycles beyond a hit in the first cache.
  int access(std::uint64_t data);

  std::array<Cycle, 102> ready_{};
  int last_port_ = -1;
  /// Two-bit counters, which start at "probably not taken".
  std::vector<std::uint8_t> history_ = std::vector<std::uint8_t>(4096, 1);
  /// By set, the lines that it holds, with the latest first.
  std::array<std::array<std::uint64_t, 4>, 64> near_{};
  std::array<std::array<std::uint64_t, 8>, 512> far_{};
};

}  // namespace synth::timing
