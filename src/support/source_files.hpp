// The user's source lines, for listings and profiles.
#pragma once

#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "synth/support/where.hpp"

namespace synth {

/// Gives the lines of the files that can be read.
class SourceFiles {
 public:
  std::string operator()(Where where) {
    const auto [entry, added] = files_.try_emplace(where.file);
    std::vector<std::string>& lines = entry->second;
    if (added) {
      std::ifstream file(where.file);
      for (std::string line; std::getline(file, line);)
        lines.push_back(line.erase(0, line.find_first_not_of(" \t")));
    }
    return where.line >= 1 && where.line <= std::ssize(lines) ? lines[where.line - 1] : "";
  }

 private:
  std::map<std::string, std::vector<std::string>> files_;
};

}  // namespace synth
