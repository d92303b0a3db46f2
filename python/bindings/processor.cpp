// Processors, kernels and threads. Every wait lets go of the GIL and looks out for Ctrl-C.
#include "synth/runtime/processor.hpp"

#include <algorithm>

#include "convert.hpp"

namespace synth::python {
namespace {

using namespace py::literals;
using Unlocked = py::call_guard<py::gil_scoped_release>;
using Seconds = std::optional<double>;

Timeout to_timeout(Seconds seconds) { return seconds ? Timeout(*seconds) : std::nullopt; }

void check_signals() {
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

void print(int file, std::string_view text) {
  const py::gil_scoped_acquire gil;
  py::module_::import("synth._output").attr("write")(file, py::bytes(text));
}

Processor make_processor(const std::optional<std::string>& engine, std::optional<int> threads,
                         const std::string& model) {
  if (model != "cell" && model != "powerxcell8i")
    throw ValueError("model is '" + model + "'; it must be 'cell' or 'powerxcell8i'");
  ProcessorOptions options{.threads = threads,
                           .model = model == "cell" ? Model::cell : Model::powerxcell8i,
                           .output = print,
                           .poll = check_signals};
  if (engine && *engine != "jit" && *engine != "interpreter")
    throw ValueError("engine is '" + *engine + "'; it must be 'jit' or 'interpreter'");
  if (engine) options.engine = *engine == "jit" ? Engine::jit : Engine::interpreter;
  return Processor(options);
}

Kernel compile(const Processor& processor, const Stream& c, std::optional<int> n_spus,
               std::optional<int> n_threads, Seconds timeout, py::handle returns) {
  const bool floats = returns.is(py::type::of(py::float_()));
  if (!floats && !returns.is_none() && !returns.is(py::type::of(py::int_())))
    throw ValueError("returns must be int or float");
  (void)c.program();  // an error comes before any warning
  issue_warnings(c);
  return processor.compile(c, {n_spus, n_threads, to_timeout(timeout), floats});
}

std::vector<Argument> gather(const Kernel& kernel, py::handle positional, py::handle named) {
  std::vector<Argument> arguments;
  arguments.reserve(4);
  for (const py::handle argument : positional) arguments.push_back(to_argument(argument));
  if (py::len(named) == 0) return arguments;
  const std::vector<std::string> names = kernel.parameter_names();
  const auto rest =
      names.begin() + static_cast<std::ptrdiff_t>(std::min(arguments.size(), names.size()));
  for (const py::handle key : named) {
    const std::string name = py::str(key);
    if (std::find(rest, names.end(), name) == names.end())
      throw TypeError("the kernel has no parameter '" + name + "' left to fill");
  }
  for (auto name = rest; name != names.end(); ++name) {
    if (!named.contains(*name))
      throw TypeError("there is no argument for parameter '" + *name + "'");
    arguments.push_back(to_argument(named[py::str(*name)]));
  }
  return arguments;
}

/// A list if the number of workers was given, and otherwise the one item.
py::object per_worker(const Kernel& kernel, const auto& items, auto convert) {
  if (!kernel.options().n_spus && !kernel.options().n_threads) return convert(items.front());
  py::list list;
  for (const auto& item : items) list.append(convert(item));
  return {std::move(list)};
}

auto unlocked(auto action) {
  const py::gil_scoped_release release;
  return action();
}

py::object run(const Kernel& kernel, const std::vector<Argument>& arguments) {
  return per_worker(kernel, unlocked([&] { return kernel.run(arguments); }), from_result);
}

py::object execute(const Processor& processor, const Stream& c, const py::object& params,
                   std::optional<int> n_spus, std::optional<int> n_threads, const std::string& mode,
                   Seconds timeout, py::handle returns) {
  if (mode != "sync" && mode != "async")
    throw ValueError("mode is '" + mode + "'; it must be 'sync' or 'async'");
  const bool by_name = py::isinstance<py::dict>(params);
  if (!by_name && !params.is_none() && !py::isinstance<py::list>(params) &&
      !py::isinstance<py::tuple>(params)) {
    throw TypeError("params must be a list, a tuple or a dict, not " + type_name(params));
  }
  const Kernel kernel = compile(processor, c, n_spus, n_threads, timeout, returns);
  const py::object nothing = py::tuple();
  const auto arguments =
      gather(kernel, by_name || params.is_none() ? nothing : params, by_name ? params : nothing);
  if (mode == "sync") return run(kernel, arguments);
  return per_worker(kernel, unlocked([&] { return kernel.start(arguments); }),
                    [](const Thread& thread) { return py::cast(thread); });
}

void write_in_mbox(Thread& thread, py::handle value, Seconds timeout) {
  const auto word = to_scalar(value);
  if (!word || is_float(word->dtype))
    throw TypeError("a mailbox takes an integer, not " + type_name(value));
  if (!word->fits(DType::uint32) && !word->fits(DType::int32))
    throw ValueError(word->str() + " does not fit a mailbox's 32 bits");
  unlocked([&] { thread.write_in_mbox(word->as<std::uint32_t>(), to_timeout(timeout)); });
}

void bind_thread(py::module_& module) {
  py::class_<Thread>(module, "Thread", "A PPE thread or an SPU that runs while the host goes on.")
      .def(
          "join",
          [](Thread& thread, Seconds timeout) {
            return from_result(unlocked([&] { return thread.join(to_timeout(timeout)); }));
          },
          "timeout"_a = py::none(),
          "Waits for the end, and returns the result or raises the Fault.")
      .def_property_readonly("done", &Thread::done, "Whether the thread has ended.")
      .def("suspend", &Thread::suspend, Unlocked(), "Halts the thread until `resume`.")
      .def("resume", &Thread::resume, Unlocked(), "Lets a suspended thread go on.")
      .def("stop", &Thread::stop, Unlocked(), "Ends the thread. It then has no result.")
      .def("write_in_mbox", write_in_mbox, "value"_a, "timeout"_a = py::none(),
           "Waits for room, and sends the SPU a word.")
      .def(
          "read_out_mbox",
          [](Thread& thread, Seconds timeout) { return thread.read_out_mbox(to_timeout(timeout)); },
          "timeout"_a = py::none(), Unlocked(), "Waits for a word from the SPU.")
      .def("stat_in_mbox", &Thread::stat_in_mbox, "The free entries of the inbound mailbox.")
      .def("stat_out_mbox", &Thread::stat_out_mbox, "The full entries of the outbound mailbox.");
}

}  // namespace

void bind_processor(py::module_& module) {
  bind_thread(module);
  py::class_<Kernel>(
      module, "Kernel",
      "A snapshot of a stream. Call it with the kernel's arguments, from any thread.")
      .def("__call__",
           [](const Kernel& kernel, const py::args& positional, const py::kwargs& named) {
             return run(kernel, gather(kernel, positional, named));
           });
  const auto engine_name = [](const Processor& processor) {
    return processor.engine() == Engine::jit ? "jit" : "interpreter";
  };
  py::class_<Processor>(module, "Processor", "An emulated Cell Broadband Engine.")
      .def(py::init(&make_processor), "engine"_a = py::none(), "threads"_a = py::none(),
           "model"_a = "cell")
      .def_property_readonly("engine", engine_name, "'jit' or 'interpreter'.")
      .def_property_readonly("threads", &Processor::threads,
                             "How many host threads run guest code at once.")
      .def("compile", compile, "c"_a, py::kw_only(), "n_spus"_a = py::none(),
           "n_threads"_a = py::none(), "timeout"_a = py::none(), "returns"_a = py::none(),
           "A callable snapshot of the stream.")
      .def("execute", execute, "c"_a, "params"_a = py::none(), py::kw_only(),
           "n_spus"_a = py::none(), "n_threads"_a = py::none(), "mode"_a = "sync",
           "timeout"_a = py::none(), "returns"_a = py::none(),
           "Runs the stream, and returns its result; with mode='async', a Thread. With n_spus or "
           "n_threads, a list with one for each worker.")
      .def("__repr__", [engine_name](const Processor& processor) {
        return py::str("Processor(engine='{}', threads={})")
            .format(engine_name(processor), processor.threads());
      });
}

}  // namespace synth::python
