// Each example takes "jit" or "interpreter" as an optional argument.
#pragma once

#include <string_view>
#include <synth/synth.hpp>

inline synth::ProcessorOptions engine_choice(int argc, char** argv) {
  if (argc < 2) return {};
  return {.engine =
              std::string_view(argv[1]) == "jit" ? synth::Engine::jit : synth::Engine::interpreter};
}
