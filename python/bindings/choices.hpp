// Options that Python gives by name.
#pragma once

#include <algorithm>
#include <array>
#include <string>

#include "synth/support/error.hpp"

namespace synth::python {

template <class T, std::size_t N>
struct Choices {
  struct Choice {
    const char* name;
    T value;
  };

  const char* option;  // appears in errors
  std::array<Choice, N> all;

  /// Throws a ValueError that lists the names.
  [[nodiscard]] T value_of(const std::string& name, Where where = {}) const {
    const auto found =
        std::ranges::find_if(all, [&](const Choice& each) { return name == each.name; });
    if (found != all.end()) return found->value;
    std::string message = option + (" is '" + name + "'; it must be ");
    for (std::size_t i = 0; i < N; ++i)
      message.append(i == 0 ? "'" : i + 1 < N ? ", '" : " or '").append(all[i].name).append("'");
    throw ValueError(where.prefix(message));
  }

  [[nodiscard]] const char* name_of(T value) const {
    return std::ranges::find(all, value, &Choice::value)->name;
  }
};

}  // namespace synth::python
