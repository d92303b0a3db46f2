// The block ahead of a widened loop: its guards, and the values that every group shares.
#pragma once

#include "jit/ladder.hpp"
#include "jit/loop_plan.hpp"
#include "jit/present.hpp"
#include "jit/wide/dependences.hpp"
#include "machine/core.hpp"

namespace synth::jit::wide {

struct Request {
  const machine::Core& core;
  int rung;
  int vector_size;
  u64 trips = 0;                    // that the core has left
  LoopBody::Constants constants{};  // which the body takes for granted

  [[nodiscard]] bool may_specialise() const {
    return ladder::variant_of(rung) < ladder::variants - 1;
  }
};

class Entry {
 public:
  /// The count becomes a multiple of `trip`. No store may meet another access of its trip.
  Entry(Builder& b, LoopBody& body, const Dependences& dependences, const Request& request,
        int trip);

  /// Returns what `make` builds in this block, wherever the builder is.
  auto ahead(auto make) {
    const auto [block, preheader] = b_.enter(0);
    auto made = make();
    b_.enter(block, preheader);
    return made;
  }
  Ref first_value(Ref ref) {
    return ahead([&] { return plan.first_value(ref); });
  }
  Ref initial(Slot slot) {
    return ahead([&] { return m.read(slot); });
  }

  /// The FPSCR.
  Ref status() {
    if (status_ == none)
      status_ = ahead([&] { return b_.append({.form = Form::read_fpscr, .vector = true}); });
    return status_;
  }

  /// What a value of this block is for the core that waits to run it; nothing if it is loaded.
  std::optional<V128> now(Ref ref) { return present_.value(ref); }
  /// If the flag that `make` builds is set now, code may rely on it: a run in which it is not goes
  /// on to the next variant.
  bool assume(auto make) {
    return ahead([&] { return assume_flag(make()); });
  }
  /// The same for a mask.
  bool assume_all(auto make) {
    return assume([&] { return prim::eq(prim::sign_bits(Vec(make())), u64{0xFFFF}); });
  }
  /// Assumes that the flag is as it is now, and says if it is set. The last variant takes it as
  /// clear.
  bool decide(auto make) {
    if (!request_.may_specialise()) return false;
    if (assume(make)) return true;
    assume([&] { return make() ^ 1; });
    return false;
  }

  [[nodiscard]] Edge exit_to(int rung) {
    return {.pc = b_.constant(body_.text().base), .rung = rung};
  }

  IrMachine m;
  LoopPlan plan;
  const Int trips = plan.count;  // that the loop has left

 private:
  bool assume_flag(const Int& flag);
  void keep_apart(int store, int other, int trip);

  Builder& b_;
  LoopBody& body_;
  const Dependences& dependences_;
  const Request& request_;
  Present present_;
  Ref status_ = none;
};

}  // namespace synth::jit::wide
