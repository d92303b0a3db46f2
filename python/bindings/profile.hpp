// Runs on the cycle model.
#pragma once

#include "calls.hpp"

namespace synth::python {

/// `run` is called without the GIL. `progress` is None, a bool or a function.
py::object make_report(const std::function<Profile(const Progress&)>& run, py::handle progress,
                       const std::function<py::object(const Results&)>& shape_result);

}  // namespace synth::python
