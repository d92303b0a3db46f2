// Host code in private pages, which are never writable and executable at once.
#pragma once

#include <cstddef>
#include <functional>
#include <span>

namespace synth::jit {

class Executable {
 public:
  /// `fill` writes the code where it will run.
  Executable(std::size_t size, const std::function<void(std::span<std::byte>)>& fill);
  Executable(Executable&& other) noexcept;
  Executable& operator=(Executable&& other) noexcept {
    std::swap(pages_, other.pages_);
    return *this;
  }

  ~Executable();

  [[nodiscard]] const std::byte* start() const { return pages_.data(); }

 private:
  explicit Executable(std::size_t size);

  std::span<std::byte> pages_;
};

}  // namespace synth::jit
