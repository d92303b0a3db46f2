// Runs kernels on an emulated Cell Broadband Engine.
#pragma once

#include <functional>
#include <string>

#include "synth/kernel/stream.hpp"
#include "synth/runtime/profile.hpp"
#include "synth/runtime/thread.hpp"

namespace synth {

namespace runtime {
struct Code;
struct Member;
class SpareJob;
}  // namespace runtime

enum class Engine : std::uint8_t { jit, interpreter };

/// The PowerXCell 8i adds five double-precision comparisons to the SPU.
enum class Model : std::uint8_t { cell, powerxcell8i };

/// What a write to a signal register does to a value that the SPU has not read.
enum class SignalMode : std::uint8_t { overwrite, or_ };

struct ProcessorOptions {
  /// By default the JIT, where the host has one, but SPU code is interpreted until it has run a
  /// while.
  std::optional<Engine> engine{};
  /// How many host threads run guest code at once. By default, one for each usable core.
  std::optional<int> threads{};
  Model model = Model::cell;
  /// Also faults on the races that hardware lets pass in silence. Code is then interpreted, on one
  /// host thread.
  bool check = false;
  /// Picks the order of DMA commands and of workers at random, the same for each equal run. Code
  /// then runs only on a host thread that waits for it or polls it.
  std::optional<std::uint64_t> seed{};
  /// Gets what programs print to file 1 or 2, on a thread that waits for them. By default it goes
  /// to stdout and stderr.
  std::function<void(int file, std::string_view text)> output{};
  /// Called on a waiting thread about every 20 ms. What it throws ends the wait, and a synchronous
  /// run with it.
  std::function<void()> poll{};
};

struct RunOptions {
  /// The number of workers: up to 8 SPUs, or up to 64 PPE threads. One by default.
  std::optional<int> n_spus{};
  std::optional<int> n_threads{};
  Timeout timeout{};
  /// Hand-written PPE code returns f1 in place of r3.
  bool returns_float = false;
  /// For each SPU's two signal registers.
  std::array<SignalMode, 2> signal_modes{};
  /// If false, SPUs are loaded and left for the host or for another program to start.
  bool start = true;
};

/// A snapshot of a stream, ready to be called. Any number of threads may call it at once.
class Kernel {
 public:
  [[nodiscard]] Results run(std::span<const Argument> arguments) const;
  /// Returns at once, with a Thread for each worker.
  [[nodiscard]] std::vector<Thread> start(std::span<const Argument> arguments = {}) const;
  /// Runs on the cycle model, which takes no notice of `check` and `seed`.
  [[nodiscard]] Profile profile(std::span<const Argument> arguments = {},
                                const Progress& progress = {}) const;

  template <std::convertible_to<Argument>... Arguments>
  Results operator()(const Arguments&... arguments) const {
    return run(std::array<Argument, sizeof...(Arguments)>{arguments...});
  }

  /// The declared parameters, in order.
  [[nodiscard]] std::vector<std::string> parameter_names() const;
  [[nodiscard]] const RunOptions& options() const { return options_; }
  /// What `compile` was given, as a finished stream, and by whom.
  [[nodiscard]] Stream stream() const;
  [[nodiscard]] const ProcessorOptions& processor_options() const;
  /// The number of SPUs, for an offloaded kernel too.
  [[nodiscard]] std::optional<int> n_spus() const { return spus_ != 0 ? spus_ : options_.n_spus; }

 private:
  friend class Processor;
  friend class Debugger;
  friend class Group;
  friend class Thread;
  Kernel() = default;
  [[nodiscard]] std::shared_ptr<runtime::Member> bind(std::span<const Argument> arguments) const;
  /// With the SPUs of an offloaded kernel too.
  [[nodiscard]] std::vector<std::shared_ptr<runtime::Member>> bind_all(
      std::span<const Argument> arguments) const;

  std::shared_ptr<runtime::Machine> machine_;
  std::shared_ptr<const object::Program> program_;
  std::shared_ptr<runtime::Code> code_;
  std::shared_ptr<runtime::SpareJob> spare_;
  RunOptions options_;
  int spus_ = 0;  // for an offloaded kernel
};

class Processor {
 public:
  explicit Processor(ProcessorOptions options = {});

  [[nodiscard]] Engine engine() const;
  [[nodiscard]] int threads() const;
  [[nodiscard]] const ProcessorOptions& options() const;

  [[nodiscard]] Kernel compile(const Stream& c, const RunOptions& options = {}) const;

  /// An SPU with an empty local store that has not been started. It lasts as long as its handles.
  [[nodiscard]] Thread spu(std::array<SignalMode, 2> signal_modes = {}) const;

  /// Runs the stream to its end. T is a type that Results::as accepts, or void.
  template <class T = void, std::convertible_to<Argument>... Arguments>
  T execute(const Stream& c, const RunOptions& options, const Arguments&... arguments) const {
    RunOptions adjusted = options;
    adjusted.returns_float |= std::is_floating_point_v<T>;
    const Results results = compile(c, adjusted)(arguments...);
    if constexpr (!std::is_void_v<T>) return results.as<T>();
  }
  template <class T = void, std::convertible_to<Argument>... Arguments>
  T execute(const Stream& c, const Arguments&... arguments) const {
    return execute<T>(c, RunOptions{}, arguments...);
  }

  /// Runs the stream on the cycle model.
  template <std::convertible_to<Argument>... Arguments>
  [[nodiscard]] Profile profile(const Stream& c, const RunOptions& options,
                                const Arguments&... arguments) const {
    return compile(c, options).profile(std::array<Argument, sizeof...(Arguments)>{arguments...});
  }
  template <std::convertible_to<Argument>... Arguments>
  [[nodiscard]] Profile profile(const Stream& c, const Arguments&... arguments) const {
    return profile(c, RunOptions{}, arguments...);
  }

 private:
  friend class Thread;
  explicit Processor(std::shared_ptr<runtime::Machine> machine) : machine_(std::move(machine)) {}

  std::shared_ptr<runtime::Machine> machine_;
};

}  // namespace synth
