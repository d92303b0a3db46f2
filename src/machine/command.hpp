// An MFC command, and the rules for its opcode, size and addresses.
#pragma once

#include <string>

#include "machine/trap.hpp"
#include "synth/isa/spu.hpp"

namespace synth::machine {

struct Command {
  enum class Kind : u8 {
    get,
    put,       // sndsig too
    put_line,  // putqlluc
    zero,
    nothing,  // it only orders others, or hints to a cache
  };

  u32 opcode = 0;
  u32 local = 0;
  u64 address = 0;  // for a list, the low word is where the list is in the local store
  u32 size = 0;
  u32 tag = 0;
  Site site{};

  // `decode` sets these.
  Kind kind = Kind::nothing;
  bool is_list = false;
  bool starts_spu = false;
  bool waits_for_tag = false;  // for the earlier commands of its tag
  bool holds_tag = false;      // and so do the later ones of its tag
  bool holds_all_tags = false;

  // Its queue sets these. It follows the commands with a number below a bound.
  u64 number = 0;
  u64 bound_for_tag = 0;
  u64 bound_for_all = 0;

  /// Throws a Trap if the hardware would refuse the command.
  void decode(bool from_proxy);

  [[nodiscard]] bool follows(const Command& other) const {
    return other.number < (other.tag == tag ? bound_for_tag : bound_for_all);
  }
  /// Such as "get of 128 bytes with tag 3".
  [[nodiscard]] std::string describe() const;
};

/// These pass the queue.
constexpr bool is_atomic_command(u32 opcode) {
  return opcode == spu::MFC_GETLLAR || opcode == spu::MFC_PUTLLC || opcode == spu::MFC_PUTLLUC;
}

/// Throws a Trap unless the hardware can move these bytes in one transfer.
void check_transfer(u32 local, u64 address, u32 size);

}  // namespace synth::machine
