#include "synth/support/where.hpp"

#include <mutex>
#include <set>

namespace synth {

const char* Where::keep(std::string_view file) {
  static auto& names = *new std::set<std::string, std::less<>>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const auto found = names.find(file);
  return (found != names.end() ? found : names.emplace(file).first)->c_str();
}

}  // namespace synth
