// The machine of semantics/instructions.hpp that computes on plain values.
#pragma once

#include <cstring>

#include "interp/host_floats.hpp"
#include "interp/interpreter.hpp"
#include "isa/table.hpp"
#include "machine/checker.hpp"
#include "machine/spu.hpp"
#include "machine/trap.hpp"
#include "semantics/ppe_float.hpp"
#include "semantics/primitives.hpp"
#include "semantics/spu_float.hpp"

namespace synth::interp {

/// Lives for one instruction, and is optimised away.
template <class Core>
class ValueMachine {
 public:
  using Int = u64;
  using Vec = V128;

  ValueMachine(Core& core, const Decoded& instruction, isa::Effects form)
      : core_(core), instruction_(instruction), form_(form) {}

  [[nodiscard]] Flow flow() const { return flow_; }

  [[nodiscard]] auto get(auto slot) const { return core_.state[slot]; }
  void set(machine::IntSlot slot, u64 value) { core_.state[slot] = value; }
  void set(machine::VecSlot slot, V128 value) { core_.state[slot] = value; }

  [[nodiscard]] u64 pc() const { return instruction_.address; }
  [[nodiscard]] bool is(isa::Effects effect) const { return (form_ & effect) != 0; }
  [[nodiscard]] bool non_java() const { return get(machine::slot::non_java) != 0; }

  template <class T>
  auto load(T value, u64 address) const {
    const machine::Window& window = core_.memory.window(address, false);
    if (const std::byte* host = direct<T>(window, address)) {
      if constexpr (std::is_integral_v<T>) {
        if (is_aligned<T>(host))
          return promoted(__atomic_load_n(reinterpret_cast<const T*>(host), __ATOMIC_RELAXED));
      }
      std::memcpy(static_cast<void*>(&value), host, sizeof value);
      return reordered(value, window);
    }
    may_trap();
    T slow{};
    core_.read(address, cursor(slow), sizeof slow, access<T>);
    return promoted(slow);
  }

  template <class T>
  void store(T /*type*/, u64 address, const auto& data) {
    const machine::Window& window = core_.memory.window(address, true);
    if (std::byte* host = direct<T>(window, address)) {
      const auto value = static_cast<T>(reordered(data, window));
      if constexpr (std::is_integral_v<T>) {
        if (is_aligned<T>(host))
          return __atomic_store_n(reinterpret_cast<T*>(host), value, __ATOMIC_RELAXED);
      }
      std::memcpy(host, &value, sizeof value);
      return;
    }
    may_trap();
    auto value = static_cast<T>(data);
    core_.write(address, cursor(value), sizeof value, access<T>);
    if (address < core_.code().text_end()) leave(pc() + 4);
  }

  [[nodiscard]] V128 load_local(u64 address) const {
    V128 value;
    check(address, sizeof value, false);
    std::memcpy(&value.words, core_.local_store.data() + address, sizeof value);
    return value;
  }
  void store_local(u64 address, V128 value) {
    check(address, sizeof value, true);
    std::memcpy(core_.local_store.data() + address, &value, sizeof value);
    if (address < core_.local_store.text_end()) {
      core_.local_store.note_write(address, sizeof value);
      leave(pc() + 4);
    }
  }

  void branch(u64 taken, u64 target) {
    if (taken != 0) leave(target, Flow::branched);
  }

  void trap_if(u64 flag, const char* message) const {
    if (flag == 0) return;
    may_trap();
    throw machine::Trap(message, machine::Trap::Cause::halt);
  }

  static V128 repair(V128 value, V128 mask, auto exact) { return mask.is_zero() ? value : exact(); }

  V128 call(machine::Helper helper, int variant, V128 a, V128 b = {}, V128 c = {}) {
    core_.note_slow_work();
    return helper(core_.state, variant, a, b, c);
  }

  void ppe_arithmetic(semantics::FloatKind kind, machine::VecSlot target, V128 a, V128 b, V128 c) {
    auto result = quick_ppe_arithmetic(core_.state, kind, low(a), low(b), low(c));
    if (!result) {
      core_.note_slow_work();
      result = semantics::ppe_arithmetic(core_.state, kind, low(a), low(b), low(c));
    }
    if (result) set(target, V128::all(*result));
  }
  std::array<u64, 4> ppe_compare(bool ordered, V128 a, V128 b) {
    const u32 field = semantics::ppe_compare(core_.state, ordered, low(a), low(b));
    return {field >> 3, (field >> 2) & 1, (field >> 1) & 1, field & 1};
  }
  V128 spu_single(semantics::SpuFloatOp op, V128 a, V128 b, V128 c) {
    if (const auto result = quick_spu_single(op, a, b, c)) return *result;
    return call(semantics::spu_single, static_cast<int>(op), a, b, c);
  }

  V128 spu_double(semantics::SpuDoubleOp op, V128 a, V128 b, V128 c) {
    return call(semantics::spu_double, static_cast<int>(op), a, b, c);
  }

  void use_channel(machine::ChannelUse use, int channel, u64 value, auto then) {
    interpret([&](auto& spu) {
      if (const auto result = spu.use_channel(use, channel, static_cast<u32>(value), pc()))
        then(u64{*result});
    });
  }

  static void rarely(u64 flag, auto rare, auto usual) { flag != 0 ? rare() : usual(); }

  void interpret(auto action) {
    const u64 version = core_.code().text_version();
    may_trap();
    action(core_);
    if (core_.status == machine::Status::blocked) return leave(pc());
    if (core_.status != machine::Status::running || core_.code().text_version() != version ||
        static_cast<s64>(get(machine::slot::budget)) <= 0) {
      if (flow_ == Flow::next) leave(pc() + 4);
    }
  }

 private:
  template <class T>
  static constexpr auto access = sizeof(T) == 16 ? machine::Memory::Access::quadword
                                                 : machine::Memory::Access::scalar;

  template <class T>
  [[nodiscard]] std::byte* direct(const machine::Window& window, u64 address) const {
    return core_.checker == nullptr ? core_.memory.template direct<sizeof(T)>(window, address)
                                    : nullptr;
  }
  void may_trap() const { core_.state.pc = pc(); }
  void check(u64 address, u64 size, bool write) const {
    if (core_.checker == nullptr) [[likely]]
      return;
    may_trap();
    core_.checker->access(core_, pc(), address, size, write);
  }
  /// Threads may race on an aligned scalar, as they can on the PPE.
  template <class T>
  static bool is_aligned(const std::byte* host) {
    return reinterpret_cast<std::uintptr_t>(host) % sizeof(T) == 0;
  }
  template <class T>
  static machine::Cursor cursor(T& value) {
    return {reinterpret_cast<std::byte*>(&value), 0, sizeof(T) == 16 ? 3 : sizeof(T) - 1};
  }
  static u64 promoted(u64 value) { return value; }
  static V128 promoted(V128 value) { return value; }
  static u64 reordered(u64 value, const machine::Window& /*window*/) { return value; }
  static V128 reordered(V128 value, const machine::Window& window) {
    return window.shuffle.words[0] == 0x03020100 ? value : prim::shuffle(value, window.shuffle);
  }
  static u64 low(V128 value) { return value.lanes<u64>()[0]; }

  void leave(u64 next, Flow flow = Flow::paused) {
    core_.state.pc = next;
    flow_ = flow;
  }

  Core& core_;
  const Decoded& instruction_;
  isa::Effects form_;
  Flow flow_ = Flow::next;
};

}  // namespace synth::interp
