// The arguments and options of a call.
#pragma once

#include "choices.hpp"
#include "convert.hpp"
#include "synth/runtime/processor.hpp"

namespace synth::python {

using Seconds = std::optional<double>;
inline Timeout to_timeout(Seconds seconds) { return seconds ? Timeout(*seconds) : std::nullopt; }

using Count = std::optional<int>;
using ModeNames = std::array<std::string, 2>;
inline constexpr Choices<SignalMode, 2> signal_mode_names{
    "a signal mode", {{{"overwrite", SignalMode::overwrite}, {"or", SignalMode::or_}}}};

std::array<SignalMode, 2> to_modes(const std::optional<ModeNames>& names);
RunOptions to_run_options(Count n_spus, Count n_threads, Seconds timeout, py::handle returns,
                          const std::optional<ModeNames>& signal_modes, bool start = true);

/// `names` gives the declared parameters, if they are needed.
using Names = std::function<std::vector<std::string>()>;
std::vector<Argument> gather(const Names& names, py::handle positional, py::handle named);
/// From a list, a tuple, a dict or None. It finishes the stream, and issues its warnings.
std::vector<Argument> gather(const Stream& c, py::handle params);

/// The positional arguments of a synchronous call, whose tuple keeps its arrays alive. They reuse
/// the memory of the call before.
class BorrowedArguments {
 public:
  BorrowedArguments(const Kernel& kernel, py::handle tuple);
  BorrowedArguments(const BorrowedArguments&) = delete;
  BorrowedArguments& operator=(const BorrowedArguments&) = delete;
  ~BorrowedArguments();

  std::vector<Argument> list;

 private:
  static inline std::vector<Argument> spare_;  // guarded by the GIL
};

const Stream& to_stream(py::handle c);
/// Makes the stream's program, and issues its warnings.
void finish(const Stream& c);

/// `what` appears in errors.
std::uint32_t to_word(py::handle value, const std::string& what);
RegisterValue to_register_value(py::handle value);

py::object to_python(const Result& result);
py::object to_python(const Thread& thread);

/// A list if the number of workers was given, and otherwise the one item.
py::object per_worker(const RunOptions& options, const auto& items) {
  if (!options.n_spus && !options.n_threads) return to_python(items.front());
  py::list list;
  for (const auto& item : items) list.append(to_python(item));
  return {std::move(list)};
}

}  // namespace synth::python
