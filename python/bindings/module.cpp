#include "convert.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace synth::python;
  module.doc() = "The compiled part of synth. Import its names from synth.";
  bind_errors(module);
  bind_instructions(module);
  bind_values(module);
  bind_functions(module);
  bind_arrays(module);
  bind_streams(module);
  bind_iterators(module);
  bind_communication(module);
  bind_files(module);
  bind_thread(module);
  bind_profile(module);
  bind_debugger(module);
  bind_processor(module);
  bind_group(module);
}
