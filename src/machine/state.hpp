// The registers of a PPE thread or an SPU, as numbered slots that both engines can address.
#pragma once

#include <array>

#include "machine/quadword.hpp"

namespace synth::machine {

struct IntSlot {
  int index;
};
struct VecSlot {
  int index;
};

inline constexpr int int_slots = 80;
inline constexpr int vec_slots = 128;

namespace slot {

// Both processors
inline constexpr IntSlot budget{72};       // instructions left in this time slice; signed
inline constexpr IntSlot windows{73};      // Memory::windows()
inline constexpr IntSlot window_mask{74};  // Memory::region_mask(), times the bytes of a pair
inline constexpr IntSlot local_store{75};  // the host address of an SPU's local store
inline constexpr IntSlot text_end{76};     // local-store writes below this may change code

inline constexpr IntSlot spu_object{79};  // the host address of an Spu

// PPE
constexpr IntSlot gpr(int n) { return {n}; }
constexpr IntSlot cr_bit(int n) { return {32 + n}; }  // 0 or 1; bit 0 is cr0's LT
inline constexpr IntSlot lr{64}, ctr{65}, ca{66}, ov{67}, so{68}, xer_count{69}, vrsave{70};
inline constexpr IntSlot non_java{71};
/// Both host halves hold the double, so that a packed host operation raises no stray flag.
constexpr VecSlot fpr(int n) { return {n}; }
constexpr VecSlot vr(int n) { return {32 + n}; }
inline constexpr VecSlot saturated{64};  // VSCR[SAT] is set if any bit is
// The last float operation and comparison whose FPSCR fields the JIT has not yet worked out.
inline constexpr IntSlot pending_float{77}, pending_compare{78};
constexpr VecSlot pending_operand(int n) { return {65 + n}; }

// SPU
constexpr VecSlot spu(int n) { return {n}; }
inline constexpr IntSlot srr0{0}, interrupts_enabled{1};

inline constexpr IntSlot tag_mask{3};
inline constexpr IntSlot tag_status{4};  // 0 while the channel is empty, and else with `full` added
inline constexpr IntSlot tag_event{5};   // 1 if that event has yet to be latched
/// 1 while every tag group is idle, and nobody needs to hear of a tag update at once.
inline constexpr IntSlot mfc_is_quiet{6};
inline constexpr u64 full = u64{1} << 32;
/// What was last written to one of the channels from MFC_LSA to MFC_TagID.
constexpr IntSlot mfc_parameter(int channel) { return {channel}; }

}  // namespace slot

struct State;

/// Exact code that both engines share. It may change the FPSCR, and no slot.
using Helper = V128 (*)(State& state, int variant, V128 a, V128 b, V128 c);

struct State {
  std::array<u64, int_slots> ints{};
  u64 pc = 0;
  V128 fpscr;  // the PPE's is word 0
  std::array<V128, vec_slots> vecs{};

  u64& operator[](IntSlot slot) { return ints[slot.index]; }
  V128& operator[](VecSlot slot) { return vecs[slot.index]; }
  u64 operator[](IntSlot slot) const { return ints[slot.index]; }
  V128 operator[](VecSlot slot) const { return vecs[slot.index]; }
};

}  // namespace synth::machine
