// Any file loads, or gets a ValueError. What loads can be listed and written again.
#include <synth/synth.hpp>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    const synth::Stream c = synth::load_elf({data, size});
    if (c.words().size() > 10000) return 0;  // only slow
    static_cast<void>(c.listing());
    synth::elf_executable(c);
  } catch (const synth::ValueError&) {
    return 0;
  }
  return 0;
}
