// Each example takes "jit" or "interpreter" as an optional argument.
#pragma once

#include <stdexcept>
#include <string_view>
#include <synth/synth.hpp>

inline synth::ProcessorOptions engine_choice(int argc, char** argv) {
  if (argc < 2) return {};
  const std::string_view name = argv[1];
  if (name == "jit") return {.engine = synth::Engine::jit};
  if (name == "interpreter") return {.engine = synth::Engine::interpreter};
  throw std::invalid_argument("the engine must be 'jit' or 'interpreter'");
}
