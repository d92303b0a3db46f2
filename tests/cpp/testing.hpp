// Catch2, version 2 or 3, and what every test file shares.
#pragma once

#ifdef SYNTH_CATCH3
#include <catch2/catch_all.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <cstdlib>
#include <string>
#include <vector>

#include "jit/jit.hpp"
#include "synth/synth.hpp"

namespace synth::testing {

inline std::vector<Engine> engines() {
  if (!jit::available()) return {Engine::interpreter};
  return {Engine::interpreter, Engine::jit};
}

/// A number from the environment, for longer runs by hand and shorter ones under sanitizers.
inline std::uint64_t setting(const char* name, std::uint64_t usual) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : usual;
}

/// Runs the rest of the test once on each engine.
#define EACH_ENGINE() GENERATE(from_range(::synth::testing::engines()))

/// The message of the E that `action` throws.
template <class E>
std::string message_of(auto action) {
  try {
    action();
  } catch (const E& error) {
    return error.what();
  }
  return "nothing was thrown";
}

#define CHECK_ERROR(E, expression, text)                                                          \
  do {                                                                                            \
    const auto message = ::synth::testing::message_of<E>([&] { static_cast<void>(expression); }); \
    CAPTURE(message);                                                                             \
    CHECK(message.find(text) != std::string::npos);                                               \
  } while (false)

}  // namespace synth::testing
