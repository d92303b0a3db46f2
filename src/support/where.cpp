#include "synth/support/where.hpp"

#include <set>

#include "support/fork.hpp"

namespace synth {

const char* Where::keep(std::string_view file) {
  static auto& names = *new std::set<std::string, std::less<>>;
  static auto& mutex = *new ForkSafeMutex;
  const std::lock_guard lock(mutex);
  const auto found = names.find(file);
  return (found != names.end() ? found : names.emplace(file).first)->c_str();
}

}  // namespace synth
