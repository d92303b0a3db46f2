// Processors, kernels and groups. Every wait lets go of the GIL and looks out for Ctrl-C.
#include "calls.hpp"
#include "gil.hpp"
#include "profile.hpp"
#include "synth/runtime/debugger.hpp"
#include "synth/runtime/group.hpp"

namespace synth::python {
namespace {

using namespace py::literals;
using Count = std::optional<int>;
using ModeNames = std::array<std::string, 2>;

void check_signals() {
  const Locked gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

void print(int file, std::string_view text) {
  const Locked gil;
  py::module_::import("synth._output").attr("write")(file, py::bytes(text));
}

Processor make_processor(const std::optional<std::string>& engine, Count threads,
                         const std::string& model, bool check, std::optional<std::uint64_t> seed) {
  if (model != "cell" && model != "powerxcell8i")
    throw ValueError("model is '" + model + "'; it must be 'cell' or 'powerxcell8i'");
  ProcessorOptions options{.threads = threads,
                           .model = model == "cell" ? Model::cell : Model::powerxcell8i,
                           .check = check,
                           .seed = seed,
                           .output = print,
                           .poll = check_signals};
  if (engine && *engine != "jit" && *engine != "interpreter")
    throw ValueError("engine is '" + *engine + "'; it must be 'jit' or 'interpreter'");
  if (engine) options.engine = *engine == "jit" ? Engine::jit : Engine::interpreter;
  return Processor(options);
}

std::array<SignalMode, 2> to_modes(const std::optional<ModeNames>& names) {
  std::array<SignalMode, 2> modes{};
  for (std::size_t i = 0; names && i < modes.size(); ++i) {
    const std::string& name = (*names)[i];
    if (name != "overwrite" && name != "or")
      throw ValueError("a signal mode is 'overwrite' or 'or', not '" + name + "'");
    modes[i] = name == "or" ? SignalMode::or_ : SignalMode::overwrite;
  }
  return modes;
}

RunOptions to_options(Count n_spus, Count n_threads, Seconds timeout, py::handle returns,
                      const std::optional<ModeNames>& signal_modes, bool start = true) {
  const bool floats = returns.is(py::type::of(py::float_()));
  if (!floats && !returns.is_none() && !returns.is(py::type::of(py::int_())))
    throw ValueError("returns must be int or float");
  return {n_spus, n_threads, to_timeout(timeout), floats, to_modes(signal_modes), start};
}

py::dict keywords_of(const ProcessorOptions& options) {
  const char* engine = !options.engine                 ? nullptr
                       : options.engine == Engine::jit ? "jit"
                                                       : "interpreter";
  return py::dict("engine"_a = engine, "threads"_a = options.threads,
                  "model"_a = options.model == Model::cell ? "cell" : "powerxcell8i",
                  "check"_a = options.check, "seed"_a = options.seed);
}

py::tuple reduce_kernel(const Kernel& kernel) {
  const RunOptions& options = kernel.options();
  py::list modes;
  for (const SignalMode mode : options.signal_modes)
    modes.append(mode == SignalMode::or_ ? "or" : "overwrite");
  const py::dict keywords("n_spus"_a = kernel.n_spus(), "n_threads"_a = options.n_threads,
                          "signal_modes"_a = modes);
  if (options.timeout)
    keywords["timeout"] = std::chrono::duration<double>(*options.timeout).count();
  if (options.returns_float) keywords["returns"] = py::type::of(py::float_());
  return py::make_tuple(
      py::module_::import("synth._pickling").attr("kernel"),
      py::make_tuple(kernel.stream(), keywords_of(kernel.processor_options()), keywords));
}

py::object run(const Kernel& kernel, const std::vector<Argument>& arguments) {
  return per_worker(kernel.options(), unlocked([&] { return kernel.run(arguments); }));
}

/// Kernel's call slot. The general dispatcher would take as long as a small kernel does.
PyObject* call(PyObject* self, PyObject* positional, PyObject* named) {
  try {
    const auto& kernel = py::handle(self).cast<const Kernel&>();
    if (named == nullptr) return run(kernel, BorrowedArguments(positional).list).release().ptr();
    const auto names = [&] { return kernel.parameter_names(); };
    return run(kernel, gather(names, positional, named)).release().ptr();
  } catch (const std::exception&) {
    py::detail::try_translate_exceptions();
    return nullptr;
  }
}

Kernel compile(const Processor& processor, const Stream& c, Count n_spus, Count n_threads,
               Seconds timeout, py::handle returns, const std::optional<ModeNames>& signal_modes) {
  finish(c);
  return processor.compile(c, to_options(n_spus, n_threads, timeout, returns, signal_modes));
}

py::object execute(const Processor& processor, const Stream& c, py::handle params, Count n_spus,
                   Count n_threads, const std::string& mode, Seconds timeout, py::handle returns,
                   const std::optional<ModeNames>& signal_modes) {
  if (mode != "sync" && mode != "async")
    throw ValueError("mode is '" + mode + "'; it must be 'sync' or 'async'");
  const std::vector<Argument> arguments = gather(c, params);
  const Kernel kernel = compile(processor, c, n_spus, n_threads, timeout, returns, signal_modes);
  if (mode == "sync") return run(kernel, arguments);
  return per_worker(kernel.options(), unlocked([&] { return kernel.start(arguments); }));
}

py::object profile(const Processor& processor, const Stream& c, py::handle params, Count n_spus,
                   Count n_threads, Seconds timeout, py::handle returns,
                   const std::optional<ModeNames>& signal_modes, py::handle progress) {
  const std::vector<Argument> arguments = gather(c, params);
  const Kernel kernel = compile(processor, c, n_spus, n_threads, timeout, returns, signal_modes);
  return make_report([&](const Progress& tell) { return kernel.profile(arguments, tell); },
                     progress,
                     [&](const Results& results) { return per_worker(kernel.options(), results); });
}

Debugger debug(const Processor& processor, const Stream& c, py::handle params, Count n_spus,
               Count n_threads, Seconds timeout, py::handle returns,
               const std::optional<ModeNames>& signal_modes) {
  const std::vector<Argument> arguments = gather(c, params);
  return Debugger(compile(processor, c, n_spus, n_threads, timeout, returns, signal_modes),
                  arguments);
}

py::object profile_group(Group group, Seconds timeout, py::handle progress) {
  return make_report([&](const Progress& tell) { return group.profile(to_timeout(timeout), tell); },
                     progress,
                     [&](std::span<const Result> results) {
                       py::list list;
                       while (!results.empty()) {
                         const RunOptions& options = group.options(list.size());
                         const int count = options.n_spus.value_or(options.n_threads.value_or(1));
                         list.append(per_worker(options, results.first(count)));
                         results = results.subspan(count);
                       }
                       return list;
                     });
}

/// `act` gets a copy, since another thread may add to the group while the GIL is released.
py::list per_part(const Group& group, auto act) {
  const Group snapshot = group;  // NOLINT(performance-unnecessary-copy-initialization)
  py::list list;
  for (const auto& items : unlocked([&] { return act(snapshot); }))
    list.append(per_worker(snapshot.options(list.size()), items));
  return list;
}

void bind_group(py::module_& module) {
  py::class_<Group>(module, "Group",
                    "Different programs that run at once, in one address space. SPUs are numbered "
                    "in the order they are added.")
      .def(py::init<Processor>(), "processor"_a)
      .def(
          "add",
          [](Group& group, const Stream& c, py::handle params, Count n_spus, Count n_threads,
             py::handle returns, const std::optional<ModeNames>& signal_modes, bool start) {
            std::vector<Argument> arguments = gather(c, params);
            group.add(c, to_options(n_spus, n_threads, {}, returns, signal_modes, start),
                      std::move(arguments));
          },
          "c"_a, "params"_a = py::none(), py::kw_only(), "n_spus"_a = py::none(),
          "n_threads"_a = py::none(), "returns"_a = py::none(), "signal_modes"_a = py::none(),
          "start"_a = true,
          "Takes a snapshot of the stream. With start=False, its SPUs wait to be started.")
      .def(
          "run",
          [](const Group& group, Seconds timeout) {
            return per_part(group, [&](const Group& own) { return own.run(to_timeout(timeout)); });
          },
          "timeout"_a = py::none(), "Runs the programs, and returns what execute would for each.")
      .def("profile", profile_group, "timeout"_a = py::none(), py::kw_only(),
           "progress"_a = py::none(), "Runs the programs on the cycle model, and returns a Report.")
      .def(
          "start",
          [](const Group& group) {
            return per_part(group, [](const Group& own) { return own.start(); });
          },
          "Starts the programs, and returns a Thread or a list of them for each.");
}

}  // namespace

void bind_processor(py::module_& module) {
  py::class_<Kernel>(
      module, "Kernel",
      "A snapshot of a stream. Call it with the kernel's arguments, from any thread.",
      py::custom_type_setup([](PyHeapTypeObject* type) { type->ht_type.tp_call = call; }))
      .def("__reduce__", reduce_kernel);
  const auto engine_name = [](const Processor& processor) {
    return processor.engine() == Engine::jit ? "jit" : "interpreter";
  };
  py::class_<Processor>(module, "Processor",
                        "An emulated Cell Broadband Engine. With `check` it also faults on races, "
                        "and with `seed` it varies the order of DMA and of workers.")
      .def(py::init(&make_processor), "engine"_a = py::none(), "threads"_a = py::none(),
           "model"_a = "cell", py::kw_only(), "check"_a = false, "seed"_a = py::none())
      .def_property_readonly("engine", engine_name, "'jit' or 'interpreter'.")
      .def_property_readonly("threads", &Processor::threads,
                             "How many host threads run guest code at once.")
      .def("compile", compile, "c"_a, py::kw_only(), "n_spus"_a = py::none(),
           "n_threads"_a = py::none(), "timeout"_a = py::none(), "returns"_a = py::none(),
           "signal_modes"_a = py::none(), "A callable snapshot of the stream.")
      .def("execute", execute, "c"_a, "params"_a = py::none(), py::kw_only(),
           "n_spus"_a = py::none(), "n_threads"_a = py::none(), "mode"_a = "sync",
           "timeout"_a = py::none(), "returns"_a = py::none(), "signal_modes"_a = py::none(),
           "Runs the stream, and returns its result; with mode='async', a Thread. With n_spus or "
           "n_threads, a list with one for each worker.")
      .def("profile", profile, "c"_a, "params"_a = py::none(), py::kw_only(),
           "n_spus"_a = py::none(), "n_threads"_a = py::none(), "timeout"_a = py::none(),
           "returns"_a = py::none(), "signal_modes"_a = py::none(), "progress"_a = py::none(),
           "Runs the stream on the cycle model, and returns a Report. `progress` is a bool, or a "
           "function of the cycles and the instructions so far.")
      .def("debug", debug, "c"_a, "params"_a = py::none(), py::kw_only(), "n_spus"_a = py::none(),
           "n_threads"_a = py::none(), "timeout"_a = py::none(), "returns"_a = py::none(),
           "signal_modes"_a = py::none(), "A Debugger that stands before the first instruction.")
      .def(
          "spu",
          [](const Processor& processor, const std::optional<ModeNames>& signal_modes) {
            return processor.spu(to_modes(signal_modes));
          },
          py::kw_only(), "signal_modes"_a = py::none(),
          "An SPU with an empty local store that has not been started.")
      .def("__reduce__",
           [](const Processor& processor) {
             return py::make_tuple(py::module_::import("synth._pickling").attr("processor"),
                                   py::make_tuple(keywords_of(processor.options())));
           })
      .def("__repr__", [engine_name](const Processor& processor) {
        return py::str("Processor(engine='{}', threads={})")
            .format(engine_name(processor), processor.threads());
      });
  bind_group(module);
}

}  // namespace synth::python
