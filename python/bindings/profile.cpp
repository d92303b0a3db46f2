// A Profile's parts as plain Python values, which synth._report wraps.
#include "profile.hpp"

#include "gil.hpp"

namespace synth::python {
namespace {

using namespace py::literals;

/// A list of the class with that name.
py::list list_of(const char* name, const auto& items, auto fields) {
  const py::object type = py::module_::import("synth._records").attr(name);
  py::list list;
  for (const auto& item : items) list.append(type(*fields(item)));
  return list;
}

py::object wrap(Profile profile, const py::object& result) {
  for (Profile::Line& line : profile.lines) {
    if (line.where.file != nullptr) line.source = source_line(line.where);
  }
  // Every instruction has such a dict, so all share their keys.
  const std::vector<py::str> keys(cause_names.begin(), cause_names.end());
  const auto to_dict = [&](const Causes& causes) {
    py::dict cycles;
    for (std::size_t i = 0; i < keys.size(); ++i) cycles[keys[i]] = causes.cycles[i];
    return cycles;
  };
  const auto name = [](Cause cause) { return cause_names[static_cast<std::size_t>(cause)]; };
  const Profile::Overheads& split = profile.overheads;
  const py::dict fields(
      "result"_a = result, "cycles"_a = profile.cycles, "seconds"_a = profile.seconds(),
      "causes"_a = to_dict(profile.causes), "interval"_a = profile.interval,
      "workers"_a = list_of("Worker", profile.workers,
                            [&](const Profile::Worker& w) {
                              return py::make_tuple(w.name, w.cycles, w.instructions,
                                                    to_dict(w.causes), w.bytes_got, w.bytes_put,
                                                    w.timeline);
                            }),
      "instructions"_a = list_of("TimedInstruction", profile.instructions,
                                 [&](const auto& i) {
                                   return py::make_tuple(i.program, i.address, to_text(i.symbol),
                                                         i.text, i.pipe, i.latency,
                                                         file_of(i.where), i.where.line, i.count,
                                                         to_dict(i.causes));
                                 }),
      "lines"_a = list_of("Line", profile.lines,
                          [&](const Profile::Line& l) {
                            return py::make_tuple(file_of(l.where), l.where.line, to_text(l.source),
                                                  l.count, to_dict(l.causes));
                          }),
      "steps"_a = list_of("Step", profile.steps,
                          [&](const Profile::Step& s) {
                            return py::make_tuple(s.instruction, s.begins, s.issues, s.ends,
                                                  name(s.before), name(s.after));
                          }),
      "areas"_a = list_of("Area", profile.areas,
                          [](const Profile::Area& a) {
                            return py::make_tuple(to_text(a.name), a.address, a.size);
                          }),
      "overheads"_a =
          py::dict("work"_a = split.work, "lookup"_a = split.lookup, "dma_wait"_a = split.dma_wait,
                   "write_back"_a = split.write_back, "barrier"_a = split.barrier),
      "warnings"_a = profile.warnings);
  const py::cpp_function as_text([own = std::move(profile)](std::string_view view) {
    return to_text(view == "summary"    ? own.summary()
                   : view == "listing"  ? own.listing()
                   : view == "pipeline" ? own.pipeline()
                   : view == "timeline" ? own.timeline()
                                        : own.local_store());
  });
  return py::module_::import("synth._report").attr("Report")(**fields, "_text"_a = as_text);
}

}  // namespace

py::object make_report(const std::function<Profile(const Progress&)>& run, py::handle progress,
                       const std::function<py::object(const Results&)>& shape_result) {
  const py::object meter = py::module_::import("synth._progress").attr("Meter")(progress);
  const Progress tell = [&](std::uint64_t cycles, std::uint64_t instructions) {
    const Locked gil;
    meter(cycles, instructions);
  };
  try {
    Profile profile = unlocked([&] { return run(tell); });
    meter.attr("close")();
    const py::object result = shape_result(profile.results);
    return wrap(std::move(profile), result);
  } catch (const std::exception&) {
    meter.attr("close")();
    throw;
  }
}

void bind_profile(py::module_& module) {
  module.def(
      "preview",
      [](const Stream& c) {
        finish(c);
        return wrap(preview(c), py::none());
      },
      "c"_a, "A report that times each instruction once, in order, without running any.");
  py::type::of<Stream>().attr("_repr_html_") = py::cpp_function(
      [](py::handle c) { return py::module_::import("synth._report").attr("stream_html")(c); },
      py::is_method(py::type::of<Stream>()));
}

}  // namespace synth::python
