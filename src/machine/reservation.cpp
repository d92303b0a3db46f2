#include "machine/reservation.hpp"

#include <fmt/core.h>

#include <optional>

#include "machine/trap.hpp"

namespace synth::machine {
namespace {

struct Registry {
  std::mutex mutex;
  std::vector<Reservation*> held;
  std::atomic<bool> any = false;
};

Registry& registry() {
  static auto& instance = *new Registry;  // never destroyed: a pool thread may outlive main
  return instance;
}

u64 read(const Memory& memory, u64 address, unsigned size) {
  if (address % size != 0)
    throw Trap(
        fmt::format("a reservation's address 0x{:x} is not a multiple of {}", address, size));
  u64 value = 0;
  memory.read(address, {reinterpret_cast<std::byte*>(&value), 0, size - 1}, size,
              Memory::Access::scalar);
  return value;
}

/// Stores unless a plain store has just changed the value. Nothing if the host cannot do it in one
/// step.
template <class T>
std::optional<bool> exchange(const Memory& memory, u64 address, u64 expected, u64 value) {
  std::byte* host = memory.direct<sizeof(T)>(memory.window(address, true), address);
  if (host == nullptr || reinterpret_cast<std::uintptr_t>(host) % sizeof(T) != 0)
    return std::nullopt;
  auto old = static_cast<T>(expected);
  return std::atomic_ref(*reinterpret_cast<T*>(host))
      .compare_exchange_strong(old, static_cast<T>(value));
}

}  // namespace

Reservation::~Reservation() {
  if (size_ == 0) return;
  const std::lock_guard lock(registry().mutex);
  release();
}

void Reservation::release() {
  line_ = 0;
  std::erase(registry().held, this);
  registry().any = !registry().held.empty();
}

void Reservation::release_all(std::uintptr_t first, std::uintptr_t last) {
  for (Reservation* other : std::vector(registry().held)) {
    if (other->line_ >= first && other->line_ <= last) other->release();
  }
}

void Reservation::hold(const Memory& memory, u64 address, unsigned size) {
  if (line_ == 0) registry().held.push_back(this);
  registry().any = true;
  line_ = memory.host_line(address);
  address_ = address;
  size_ = size;
}

u64 Reservation::load(Memory& memory, u64 address, unsigned size) {
  const std::lock_guard lock(registry().mutex);
  value_ = read(memory, address, size);
  hold(memory, address, size);
  return value_;
}

bool Reservation::load_line(Memory& memory, u64 address, Cursor to) {
  address &= ~(Memory::line_size - 1);
  const std::lock_guard lock(registry().mutex);
  Line now{};
  memory.read(address, {now.data(), 0, 0}, now.size(), Memory::Access::dma);
  copy(to, {now.data(), 0, 0}, now.size());
  const bool differs = !contents_ || address != address_ || now != *contents_;
  if (differs) contents_ = std::make_unique<Line>(now);
  hold(memory, address, Memory::line_size);
  return differs;
}

bool Reservation::store_line(Memory& memory, u64 address, Cursor from, bool conditional) {
  address &= ~(Memory::line_size - 1);
  const std::lock_guard lock(registry().mutex);
  Line now{};
  memory.read(address, {now.data(), 0, 0}, now.size(), Memory::Access::dma);
  const std::uintptr_t line = memory.host_line(address);
  const bool stores = !conditional || (line_ == line && now == *contents_);
  if (conditional) release();
  if (!stores) return false;
  memory.write(address, from, now.size(), Memory::Access::quadword);
  release_all(line, line);
  return true;
}

bool Reservation::store(Memory& memory, u64 address, u64 value, unsigned size) {
  const std::lock_guard lock(registry().mutex);
  const u64 old = read(memory, address, size);
  const std::uintptr_t line = memory.host_line(address);
  const bool held =
      line_ == line &&
      (address == address_ && size == size_ ? old : read(memory, address_, size_)) == value_;
  release();
  if (!held) return false;
  const auto stored = (size == 4 ? exchange<u32> : exchange<u64>)(memory, address, old, value);
  if (stored == false) return false;
  if (!stored)
    memory.write(address, {reinterpret_cast<std::byte*>(&value), 0, size - 1}, size,
                 Memory::Access::scalar);
  release_all(line, line);
  return true;
}

void Reservation::lose(const Memory& memory, u64 address, u64 size) {
  if (!registry().any) return;
  const std::lock_guard lock(registry().mutex);
  release_all(memory.host_line(address), memory.host_line(address + size - 1));
}

}  // namespace synth::machine
