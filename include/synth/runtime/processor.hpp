// Runs kernels on an emulated Cell Broadband Engine.
#pragma once

#include <functional>
#include <string>

#include "synth/kernel/stream.hpp"
#include "synth/runtime/thread.hpp"

namespace synth {

namespace runtime {
struct Code;
}

enum class Engine : std::uint8_t { jit, interpreter };

/// The PowerXCell 8i adds five double-precision comparisons to the SPU.
enum class Model : std::uint8_t { cell, powerxcell8i };

struct ProcessorOptions {
  /// By default the JIT, where the host has one.
  std::optional<Engine> engine{};
  /// How many host threads run guest code at once. By default, one for each usable core.
  std::optional<int> threads{};
  Model model = Model::cell;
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
};

/// A snapshot of a stream, ready to be called. Any number of threads may call it at once.
class Kernel {
 public:
  [[nodiscard]] Results run(std::span<const Argument> arguments) const;
  /// Returns at once, with a Thread for each worker.
  [[nodiscard]] std::vector<Thread> start(std::span<const Argument> arguments = {}) const;

  template <std::convertible_to<Argument>... Arguments>
  Results operator()(const Arguments&... arguments) const {
    return run(std::array<Argument, sizeof...(Arguments)>{arguments...});
  }

  /// The declared parameters, in order.
  [[nodiscard]] std::vector<std::string> parameter_names() const;
  [[nodiscard]] const RunOptions& options() const { return options_; }

 private:
  friend class Processor;
  Kernel() = default;
  [[nodiscard]] std::unique_ptr<runtime::Job> make_job(std::span<const Argument> arguments) const;

  std::shared_ptr<runtime::Machine> machine_;
  std::shared_ptr<const object::Program> program_;
  std::shared_ptr<runtime::Code> code_;
  RunOptions options_;
};

class Processor {
 public:
  explicit Processor(ProcessorOptions options = {});

  [[nodiscard]] Engine engine() const;
  [[nodiscard]] int threads() const;

  [[nodiscard]] Kernel compile(const Stream& c, const RunOptions& options = {}) const;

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

 private:
  std::shared_ptr<runtime::Machine> machine_;
};

}  // namespace synth
