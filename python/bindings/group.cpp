// Groups. Every wait lets go of the GIL and looks out for Ctrl-C.
#include "synth/runtime/group.hpp"

#include "calls.hpp"
#include "gil.hpp"
#include "profile.hpp"

namespace synth::python {
namespace {

using namespace py::literals;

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

}  // namespace

void bind_group(py::module_& module) {
  py::class_<Group>(module, "Group",
                    "Different programs that run at once, in one address space. SPUs are numbered "
                    "in the order they are added.")
      .def(py::init<Processor>(), "processor"_a)
      .def(
          "add",
          [](Group& group, py::handle stream, py::handle params, Count n_spus, Count n_threads,
             py::handle returns, const std::optional<ModeNames>& signal_modes, bool start) {
            const Stream& c = to_stream(stream);
            std::vector<Argument> arguments = gather(c, params);
            group.add(c, to_run_options(n_spus, n_threads, {}, returns, signal_modes, start),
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

}  // namespace synth::python
