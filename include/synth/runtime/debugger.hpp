// Runs a program on the cycle model a little at a time, and shows what it has done.
#pragma once

#include <map>

#include "synth/runtime/processor.hpp"

namespace synth {

namespace inspect {
class Session;
}

/// It starts before the first instruction. The arrays must live as long as it does, and one thread
/// at a time may use it.
class Debugger {
 public:
  struct Stop {
    enum class Reason : std::uint8_t { step, breakpoint, watchpoint, blocked, fault, finished };

    Reason reason;
    std::string text;  // what happened, and where
  };

  explicit Debugger(const Kernel& kernel, std::span<const Argument> arguments = {});

  /// Until the selected worker has run that many instructions. The others keep pace.
  Stop step(std::uint64_t count = 1);
  /// A breakpoint, a watchpoint or a fault selects its worker.
  Stop run();
  /// Runs one instruction on the selected worker, as if it stood at the pc. It takes no time, and
  /// the pc moves only if it branches. Returns the registers that it changed.
  std::string execute(std::string_view instruction);
  /// Throws ValueError until every worker has ended.
  [[nodiscard]] Results results() const;
  [[nodiscard]] const RunOptions& options() const;

  [[nodiscard]] int workers() const;
  [[nodiscard]] int selected() const;
  void select(int worker);
  [[nodiscard]] std::uint64_t pc() const;
  [[nodiscard]] std::uint64_t cycles() const;

  /// A number, a label, or ":12" for the first instruction of that source line.
  [[nodiscard]] std::uint64_t address_of(std::string_view place) const;
  // These return a number for `remove`. A breakpoint holds for every worker, and one on a source
  // line for each copy of its code. A watchpoint stops after the value has changed.
  int break_at(std::string_view place);
  int watch(std::uint64_t address, std::uint64_t size);
  int watch(const std::string& register_name);
  void remove(int point);
  [[nodiscard]] std::map<int, std::string> points() const;

  [[nodiscard]] Registers read_registers() const;
  void write_register(std::string_view name, const RegisterValue& value);
  /// For an SPU, addresses below 256 KiB are in its local store.
  [[nodiscard]] std::vector<Scalar> read_memory(std::uint64_t address, DType dtype,
                                                std::size_t count) const;
  void write_memory(std::uint64_t address, const ArrayView& values);

  // None of these waits: they throw ValueError, or give nothing.
  void write_in_mbox(std::uint32_t value);
  std::optional<std::uint32_t> read_out_mbox();
  void write_signal(int number, std::uint32_t value);

  // As plain text

  /// Without names, those that are not zero. A star marks each lane that the last step, run or
  /// instruction has changed. Without a dtype, lanes are words in hexadecimal.
  [[nodiscard]] std::string show_registers(const std::vector<std::string>& names = {},
                                           std::optional<DType> lanes = {}) const;
  [[nodiscard]] std::string show_memory(std::uint64_t address, std::size_t count,
                                        std::optional<DType> dtype = {}) const;
  /// The instructions around the pc.
  [[nodiscard]] std::string show_code(int count = 9) const;
  /// The selected worker's last instructions, of up to 1,024, with their cycles and results.
  [[nodiscard]] std::string show_trace(std::size_t count = 10) const;
  [[nodiscard]] std::string where() const;

 private:
  std::shared_ptr<inspect::Session> session_;
};

}  // namespace synth
