#include "runtime/output.hpp"

#include <cstdio>

#include "machine/trap.hpp"

namespace synth::runtime {

void Output::write(int file, std::string text) {
  const std::lock_guard lock(mutex_);
  if (!sink_) {
    std::FILE* stream = file == 1 ? stdout : stderr;
    std::fwrite(text.data(), 1, text.size(), stream);
    std::fflush(stream);
    return;
  }
  if (size_ > 256 << 20)
    throw machine::Trap("256 MiB of output wait for a thread of the host to join the program");
  size_ += text.size();
  if (waiting_.empty() || waiting_.back().first != file) {
    waiting_.emplace_back(file, std::move(text));
  } else {
    waiting_.back().second += text;
  }
}

void Output::deliver() {
  if (size_ == 0) return;
  decltype(waiting_) taken;
  {
    const std::lock_guard lock(mutex_);
    taken.swap(waiting_);
    size_ = 0;
  }
  for (const auto& [file, text] : taken) sink_(file, text);
}

}  // namespace synth::runtime
