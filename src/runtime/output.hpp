// What running programs print, kept until a thread of the host passes it on. The pool never calls
// the user's function, which may need a lock of the embedding program.
#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <vector>

#include "support/fork.hpp"

namespace synth::runtime {

class Output {
 public:
  using Sink = std::function<void(int file, std::string_view text)>;

  explicit Output(Sink sink) : sink_(std::move(sink)) {}

  /// From any thread. Throws a Trap if too much is waiting.
  void write(int file, std::string text);
  /// From the host's threads.
  void deliver();

 private:
  Sink sink_;
  std::vector<std::pair<int, std::string>> waiting_;
  std::atomic<std::size_t> size_ = 0;
  ForkSafeMutex mutex_{[this] {  // the parent prints it
    waiting_.clear();
    size_ = 0;
  }};
};

}  // namespace synth::runtime
