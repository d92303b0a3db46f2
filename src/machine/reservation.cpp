#include "machine/reservation.hpp"

#include <fmt/core.h>
#include <pthread.h>

#include <algorithm>
#include <utility>

#include "machine/trap.hpp"

namespace synth::machine {

/// A lock for part of the host's addresses, and the reservations there.
struct alignas(64) Stripe {
  std::mutex mutex;
  std::vector<Reservation*> listed;
  std::atomic<bool> is_used = false;
};

namespace {

using Access = Memory::Access;
using Stripes = std::array<Stripe, 256>;

Stripe& stripe_of(std::uintptr_t address) {
  // Never destroyed: a pool thread may outlive main. A forked child has none of the lock's holders.
  static Stripes* stripes = [] {
    pthread_atfork(nullptr, nullptr, [] { std::construct_at(stripes); });
    return new Stripes;
  }();
  // A transfer touches two granules at most. The product spreads the shares of a parallel loop.
  return (*stripes)[address / spu::max_dma_size * 0x9E3779B97F4A7C15 >> 56];
}

Access access_for(unsigned size) {
  return size == Memory::line_size ? Access::quadword : Access::scalar;
}

/// The host bytes of the elements that an access touches.
std::span<std::byte> host_bytes(const Memory::Place& place) {
  const u64 flip = place.at.flip;
  if (place.backed > flip) return {place.at.base + place.at.offset, place.backed};
  return {place.at.base + (place.at.offset ^ (flip + 1 - place.backed)), place.backed};
}

/// The same guest bytes in a copy of those.
Cursor in_copy(const Memory::Place& place, std::byte* copy) {
  return {copy, 0, static_cast<unsigned>(std::min<u64>(place.at.flip, place.backed - 1))};
}

/// Calls `visit` on each of the widest atomic units, with its offset, until it returns false. PPE
/// threads store without the lock.
bool each_unit(std::span<std::byte> bytes, auto visit) {
  const auto each = [&]<class Unit>(Unit /*type*/) {
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(Unit)) {
      if (!visit(std::atomic_ref(*reinterpret_cast<Unit*>(&bytes[at])), at)) return false;
    }
    return true;
  };
  const auto alignment = reinterpret_cast<std::uintptr_t>(bytes.data()) | bytes.size();
  return alignment % 8 == 0 ? each(u64{}) : alignment % 4 == 0 ? each(u32{}) : each(u8{});
}

void read_atomically(const Memory::Place& place, std::byte* copy) {
  each_unit(host_bytes(place), [&](auto unit, std::size_t at) {
    const auto value = unit.load(std::memory_order_acquire);
    std::memcpy(copy + at, &value, sizeof value);
    return true;
  });
}

/// Writes only the bytes that differ from `before`, so that a plain store beside them survives. If
/// one has come to the first of them, a conditional store fails.
bool write_changes(const Memory::Place& place, const std::byte* before, Cursor from,
                   bool conditional) {
  std::array<std::byte, Memory::line_size> after;  // NOLINT(*-member-init): the copy fills it
  copy(in_copy(place, after.data()), from, place.backed);
  return each_unit(host_bytes(place), [&]<class Unit>(std::atomic_ref<Unit> unit, std::size_t at) {
    Unit old = 0;
    Unit wanted = 0;
    std::memcpy(&old, before + at, sizeof old);
    std::memcpy(&wanted, &after[at], sizeof wanted);
    if (old == wanted) return true;
    const bool may_fail = std::exchange(conditional, false);
    if (unit.compare_exchange_strong(old, wanted)) return true;
    for (std::size_t byte = at; byte < at + sizeof(Unit) && !may_fail; ++byte) {
      if (after[byte] != before[byte]) std::atomic_ref(host_bytes(place)[byte]) = after[byte];
    }
    return !may_fail;
  });
}

void check_alignment(u64 address, unsigned size) {
  if (address % size != 0) {
    throw Trap(
        fmt::format("a reservation's address 0x{:x} is not a multiple of {}", address, size));
  }
}

Span line_of(const Memory& memory, u64 address) {
  return memory.place_to_read(address & ~(Memory::line_size - 1), Memory::line_size, Access::dma)
      .span();
}

}  // namespace

class Reservation::Lock {
 public:
  explicit Lock(Span span) : stripes_{&stripe_of(span.begin), &stripe_of(span.end - 1)} {
    if (stripes_[0] > stripes_[1]) std::swap(stripes_[0], stripes_[1]);
    each([](Stripe& stripe) { stripe.mutex.lock(); });
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() {
    each([](Stripe& stripe) { stripe.mutex.unlock(); });
  }

  void each(auto visit) const {
    visit(*stripes_[0]);
    if (stripes_[1] != stripes_[0]) visit(*stripes_[1]);
  }

  /// Returns whether a core waits for one of them.
  bool end_reservations(Span written, const Reservation* except = nullptr) const {
    bool awaited = false;
    each([&](const Stripe& stripe) {
      for (Reservation* other : stripe.listed) {
        if (other == except || !other->line_.overlaps(written)) continue;
        other->lost_.store(true, std::memory_order_release);
        awaited |= other->awaited_.load(std::memory_order_relaxed);
      }
    });
    return awaited;
  }

 private:
  std::array<Stripe*, 2> stripes_;
};

void Reservation::clear() {
  unreported_loss_ |= std::exchange(held_, false);
  if (line_ == Span{}) return;
  Lock(line_).each([&](Stripe& stripe) {
    std::erase(stripe.listed, this);
    stripe.is_used.store(!stripe.listed.empty(), std::memory_order_release);
  });
  line_ = {};
}

bool Reservation::is_intact() const {
  if (lost_.load(std::memory_order_acquire)) return false;
  Line now;  // NOLINT(*-member-init): as much is read as is compared
  read_atomically(place_, now.data());
  return std::memcmp(now.data(), contents_.data(), place_.backed) == 0;
}

/// Call under the line's lock.
void Reservation::note_loss() {
  if (!held_ || is_intact()) return;
  held_ = false;
  unreported_loss_ = true;
}

bool Reservation::take_loss() {
  if (held_) {
    const Lock lock(line_);
    note_loss();
  }
  return std::exchange(unreported_loss_, false);
}

void Reservation::load(Memory& memory, u64 address, Cursor to, unsigned size) {
  check_alignment(address, size);
  const Memory::Place place = memory.place_to_read(address, size, access_for(size));
  const Span line = line_of(memory, address);
  const bool moves = line != line_;
  held_ = false;
  if (moves) clear();
  const Lock lock(line);
  if (moves) {
    line_ = line;
    lock.each([&](Stripe& stripe) {
      stripe.listed.push_back(this);
      stripe.is_used.store(true, std::memory_order_release);
    });
  }
  lost_.store(false, std::memory_order_relaxed);
  held_ = true;
  address_ = address;
  place_ = place;
  contents_ = {};
  read_atomically(place, contents_.data());
  copy(to, in_copy(place, contents_.data()), size);
}

Reservation::Outcome Reservation::store_conditional(Memory& memory, u64 address, Cursor from,
                                                    unsigned size) {
  check_alignment(address, size);
  const Span line = line_of(memory, address);
  const Lock lock(line);
  if (line == line_) note_loss();
  if (!std::exchange(held_, false) || line != line_) return {};
  const Memory::Place place = memory.place_to_write(address, from, size, access_for(size));
  // A PPE thread may store to another part of the line than it loaded.
  if (place.span() != place_.span()) read_atomically(place, contents_.data());
  unreported_loss_ = !write_changes(place, contents_.data(), from, true);
  if (unreported_loss_) return {};
  memory.note_write(address, size);
  return {true, lock.end_reservations(line, this)};
}

Reservation::Outcome Reservation::store_line(Memory& memory, u64 address, Cursor from) {
  const Memory::Place place =
      memory.place_to_write(address, from, Memory::line_size, Access::quadword);
  const Lock lock(place.span());
  held_ &= place.span() != line_;
  Line before;  // NOLINT(*-member-init): the read fills it
  read_atomically(place, before.data());
  write_changes(place, before.data(), from, false);
  memory.note_write(address, Memory::line_size);
  return {true, lock.end_reservations(place.span(), this)};
}

void Reservation::get(const Memory& memory, u64 address, Cursor to, u64 size) {
  if (size > Memory::line_size || Memory::is_problem_state(address))
    return memory.read(address, to, size, Access::dma);
  const Lock lock(memory.place_to_read(address, size, Access::dma).span());
  memory.read(address, to, size, Access::dma);
}

bool Reservation::put(Memory& memory, u64 address, Cursor from, u64 size) {
  if (Memory::is_problem_state(address)) {
    memory.write(address, from, size, Access::dma);
    return false;
  }
  const Memory::Place place = memory.place_to_write(address, from, size, Access::dma);
  const Lock lock(place.span());
  copy(place.at, from, size);
  memory.note_write(address, size);
  return lock.end_reservations(place.span());
}

bool Reservation::may_be_near(Span span) {
  return stripe_of(span.begin).is_used || stripe_of(span.end - 1).is_used;
}

bool Reservation::end_others(Span written) const {
  return Lock(written).end_reservations(written, this);
}

}  // namespace synth::machine
