// Processors and kernels. Every wait lets go of the GIL and looks out for Ctrl-C.
#include "calls.hpp"
#include "gil.hpp"
#include "profile.hpp"
#include "synth/runtime/debugger.hpp"

namespace synth::python {
namespace {

using namespace py::literals;

constexpr Choices<Engine, 2> engines{
    "engine", {{{"jit", Engine::jit}, {"interpreter", Engine::interpreter}}}};
constexpr Choices<Model, 2> models{
    "model", {{{"cell", Model::cell}, {"powerxcell8i", Model::powerxcell8i}}}};
constexpr Choices<bool, 2> waits_in_mode{"mode", {{{"sync", true}, {"async", false}}}};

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
  ProcessorOptions options{.threads = threads,
                           .model = models.value_of(model),
                           .check = check,
                           .seed = seed,
                           .output = print,
                           .poll = check_signals};
  if (engine) options.engine = engines.value_of(*engine);
  return Processor(options);
}

py::dict keywords_of(const ProcessorOptions& options) {
  const char* engine = options.engine ? engines.name_of(*options.engine) : nullptr;
  return py::dict("engine"_a = engine, "threads"_a = options.threads,
                  "model"_a = models.name_of(options.model), "check"_a = options.check,
                  "seed"_a = options.seed);
}

py::tuple reduce_kernel(const Kernel& kernel) {
  const RunOptions& options = kernel.options();
  py::list modes;
  for (const SignalMode mode : options.signal_modes) modes.append(signal_mode_names.name_of(mode));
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
    if (named == nullptr)
      return run(kernel, BorrowedArguments(kernel, positional).list).release().ptr();
    const auto names = [&] { return kernel.parameter_names(); };
    return run(kernel, gather(names, positional, named)).release().ptr();
  } catch (const std::exception&) {
    py::detail::try_translate_exceptions();
    return nullptr;
  }
}

Kernel compile(const Processor& processor, py::handle c, Count n_spus, Count n_threads,
               Seconds timeout, py::handle returns, const std::optional<ModeNames>& signal_modes) {
  const Stream& stream = to_stream(c);
  finish(stream);
  return processor.compile(stream,
                           to_run_options(n_spus, n_threads, timeout, returns, signal_modes));
}

py::object execute(const Processor& processor, py::handle c, py::handle params, Count n_spus,
                   Count n_threads, const std::string& mode, Seconds timeout, py::handle returns,
                   const std::optional<ModeNames>& signal_modes) {
  const bool waits = waits_in_mode.value_of(mode);
  const std::vector<Argument> arguments = gather(to_stream(c), params);
  const Kernel kernel = compile(processor, c, n_spus, n_threads, timeout, returns, signal_modes);
  if (waits) return run(kernel, arguments);
  return per_worker(kernel.options(), unlocked([&] { return kernel.start(arguments); }));
}

py::object profile(const Processor& processor, py::handle c, py::handle params, Count n_spus,
                   Count n_threads, Seconds timeout, py::handle returns,
                   const std::optional<ModeNames>& signal_modes, py::handle progress) {
  const std::vector<Argument> arguments = gather(to_stream(c), params);
  const Kernel kernel = compile(processor, c, n_spus, n_threads, timeout, returns, signal_modes);
  return make_report([&](const Progress& tell) { return kernel.profile(arguments, tell); },
                     progress,
                     [&](const Results& results) { return per_worker(kernel.options(), results); });
}

Debugger debug(const Processor& processor, py::handle c, py::handle params, Count n_spus,
               Count n_threads, Seconds timeout, py::handle returns,
               const std::optional<ModeNames>& signal_modes) {
  const std::vector<Argument> arguments = gather(to_stream(c), params);
  return Debugger(compile(processor, c, n_spus, n_threads, timeout, returns, signal_modes),
                  arguments);
}

}  // namespace

void bind_processor(py::module_& module) {
  py::class_<Kernel>(
      module, "Kernel",
      "A snapshot of a stream. Call it with the kernel's arguments, from any thread.",
      py::custom_type_setup([](PyHeapTypeObject* type) { type->ht_type.tp_call = call; }))
      .def("__reduce__", reduce_kernel);
  const auto engine_name = [](const Processor& processor) {
    return engines.name_of(processor.engine());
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
}

}  // namespace synth::python
