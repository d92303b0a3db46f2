// Machine words with the user's line for each. Entries never move or change, so growing copies
// nothing, and one list can take over part of another.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "synth/support/where.hpp"

namespace synth::object {

class Lines {
 public:
  Lines() = default;
  Lines(const Lines& other) { add(other, 0, other.size()); }
  Lines(Lines&&) noexcept = default;
  Lines& operator=(const Lines& other) { return *this = Lines(other); }
  Lines& operator=(Lines&&) noexcept = default;
  ~Lines() = default;

  [[nodiscard]] std::size_t size() const { return size_; }
  /// Unknown past the end.
  Where operator[](std::size_t index) const;
  [[nodiscard]] std::uint32_t word(std::size_t index) const;
  void append_words(std::size_t first, std::size_t count, std::vector<std::uint32_t>& to) const;

  void add(Where where, std::uint32_t word = 0) {
    if (!has_room_for(where)) begin_run(where.file);
    add_in_room(where.line, word);
  }
  [[nodiscard]] bool has_room_for(Where where) const {
    return next_ != end_ && file_ == where.file;
  }
  void add_in_room(int line, std::uint32_t word) {
    *next_++ = {word, line};
    ++size_;
  }
  void add(const Lines& other, std::size_t first, std::size_t count);

 private:
  struct Entry {
    std::uint32_t word;
    int line;
  };
  /// Entries from one file, up to the next run.
  struct Run {
    std::size_t first;
    const char* file;
    std::shared_ptr<const Entry> entries;
  };

  void begin_run(const char* file);
  /// Calls `visit(run, entries)` for each part of the range.
  void each_part(std::size_t first, std::size_t count, auto visit) const;

  std::vector<Run> runs_;
  std::size_t size_ = 0;
  // The room after the last run, and its file
  std::shared_ptr<Entry[]> chunk_;  // NOLINT(*-c-arrays)
  Entry* next_ = nullptr;
  Entry* end_ = nullptr;
  const char* file_ = nullptr;
};

}  // namespace synth::object
