// One of an MFC's two queues. It moves the data, in an order that the hardware could choose.
#pragma once

#include <vector>

#include "machine/checker.hpp"
#include "machine/command.hpp"
#include "machine/core.hpp"

namespace synth::machine {

/// By default a command completes as soon as its order allows. In a seeded run it does so at a
/// random time. Under the checker its data moves at once, but it completes only when it must.
/// The cycle model says when each command does both.
class CommandQueue {
 public:
  /// What commands have done since the owner last looked.
  struct Effects {
    u64 bytes = 0;
    u32 stalled_tags = 0;
    bool alerts_peers = false;
    bool starts_spu = false;
  };

  CommandQueue(Core& spu, Storage& local_store, bool is_proxy)
      : spu_(spu), local_store_(local_store), is_proxy_(is_proxy) {}

  /// What a command will move until it completes or stalls.
  struct Plan {
    u64 number;
    bool is_get;
    bool is_list;
    std::vector<std::pair<u64, u32>> ranges;  // addresses and sizes
  };

  [[nodiscard]] bool is_lazy() const {
    return spu_.checker != nullptr || spu_.random != nullptr || (spu_.is_timed && !is_proxy_);
  }
  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] unsigned room() const {
    return (is_proxy_ ? 8 : 16) - static_cast<unsigned>(entries_.size());
  }
  [[nodiscard]] u32 busy_tags() const;
  /// The tags of the lists that wait for an acknowledgement.
  [[nodiscard]] u32 stalled_tags() const;
  /// The number that the next command gets.
  [[nodiscard]] u64 next_number() const { return next_number_; }

  // These throw a Trap for a command that breaks a rule.

  /// There must be room.
  void push(Command command);
  void resume_lists(u32 tag);
  /// Completes or stalls one command. False if none can go on.
  bool step();
  /// For the cycle model: the commands that have become free to go, and the end of one.
  std::vector<Plan> take_plans();
  void complete(u64 number);
  /// The unfinished ones are then taken again.
  void drop_plans();
  /// Tells the checker that the program has seen the stalls of these tags.
  void confirm_stalls(u32 tags);

  /// Drops every command.
  void clear();

  Effects effects;

 private:
  struct Entry {
    Command command;  // a list's addresses and size advance with its elements
    bool stalled = false;
    bool moved = false;
    bool planned = false;
  };

  struct ListElement {
    u32 place;
    u64 address;
    u32 size;
    bool stalls;
  };

  /// Takes the first element off the list.
  ListElement pop_element(Command& list) const;
  /// With `moved_is_enough`, the commands that it follows need not be complete.
  [[nodiscard]] bool is_free_to_go(const Entry& entry, bool moved_is_enough) const;
  void advance();
  void move(Entry& entry);
  /// Returns whether it stalls.
  bool move_list(Command& list);
  void transfer(Command::Kind kind, u32 local, u64 address, u32 size);

  Core& spu_;
  Storage& local_store_;
  bool is_proxy_;
  std::vector<Entry> entries_;  // oldest first
  u64 next_number_ = 0;
  u64 bound_for_all_ = 0;
  std::array<u64, 32> bounds_by_tag_{};
  Footprint footprint_;  // for the checker, of the command that moves
};

}  // namespace synth::machine
