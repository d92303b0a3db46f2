// Any words have a listing that assembles back to them, and run to a result, a fault or a time-out.
#include <cstdlib>
#include <cstring>
#include <synth/synth.hpp>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const synth::Processor proc({.output = [](int /*file*/, std::string_view /*text*/) {}});
  if (size < 5) return 0;
  const synth::Isa isa = data[0] % 2 == 0 ? synth::Isa::ppc : synth::Isa::spu;
  std::vector<std::uint32_t> words((size - 1) / 4);
  std::memcpy(words.data(), data + 1, 4 * words.size());
  const synth::Stream c = synth::assemble(isa, synth::disassemble(isa, words));
  if (c.words() != words) std::abort();
  try {
    proc.execute(c, {.timeout = std::chrono::seconds(0)}, std::span(words));
  } catch (const synth::Error&) {
    return 0;
  }
  return 0;
}
