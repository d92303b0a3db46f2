#include "jit/executable.hpp"

#include <sys/mman.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace synth::jit {

Executable::Executable(std::size_t size) {
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (pages == MAP_FAILED)
    throw std::system_error(errno, std::generic_category(), "no memory for translated code");
  pages_ = {static_cast<std::byte*>(pages), size};
}

Executable::Executable(std::size_t size, const std::function<void(std::span<std::byte>)>& fill)
    : Executable(size) {
  fill(pages_);
  if (mprotect(pages_.data(), size, PROT_READ | PROT_EXEC) != 0) {
    throw std::system_error(errno, std::generic_category(),
                            "this system forbids generated code; choose the interpreter");
  }
}

Executable::Executable(Executable&& other) noexcept : pages_(std::exchange(other.pages_, {})) {}

Executable::~Executable() {
  if (!pages_.empty()) munmap(pages_.data(), pages_.size());
}

}  // namespace synth::jit
