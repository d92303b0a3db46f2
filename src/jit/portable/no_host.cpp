// The back end of a host that has none. Processors there use the interpreter.
#include <stdexcept>

#include "jit/host.hpp"

namespace synth::jit::host {

bool available() { return false; }

int vector_size() { return 16; }

// NOLINTNEXTLINE(performance-unnecessary-value-param): a real back end changes the function
std::optional<Executable> compile(Function /*function*/, const Links& /*links*/) {
  throw std::logic_error("this host has no JIT");
}

Return run(const void* /*code*/, machine::State& /*state*/, Isa /*isa*/) {
  throw std::logic_error("this host has no JIT");
}

}  // namespace synth::jit::host
