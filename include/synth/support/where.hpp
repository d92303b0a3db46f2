// The place in the user's program that made a statement, for errors and listings.
#pragma once

#include <string>
#include <string_view>

namespace synth {

struct Where {
  const char* file = nullptr;  // never freed
  int line = 0;

  /// As a default argument, gives the caller's position. Clang 14 has no std::source_location.
  static constexpr Where here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    return {file, line};
  }

  /// A copy of a file's name that is never freed. Equal names share one.
  static const char* keep(std::string_view file);

  /// "file:line: message", or the message alone if the place is unknown.
  [[nodiscard]] std::string prefix(const std::string& message) const {
    return file == nullptr ? message : file + (":" + std::to_string(line) + ": " + message);
  }
};

}  // namespace synth
