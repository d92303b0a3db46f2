// Widens a loop on VMX or SPU vectors: each iteration has one 128-bit part of the host's vector.
#pragma once

#include "jit/wide/widener.hpp"

namespace synth::jit::wide {

class Parts final : public Widener {
 public:
  Parts(LoopBody& body, const Dependences& dependences, const Request& request);

 private:
  Ref lower(Ref ref, Lane lane) override;
  Ref pick(Ref wide, Lane /*lane*/, int iteration) override {
    return b_.rearrange(Form::part, 16, wide, none, iteration);
  }
  void compute_effect(Ref ref) override { value(ref); }
  Ref stored_value(int step) override;
  void store(int step, Ref value) override;
  Ref lanes_where(Ref flag, std::optional<int> size) override;
  Ref start(const Carried& carried) override;
  Ref advance(const Carried& carried) override {
    return at_full_size(reordered(carried, value(carried.next)));
  }
  Ref finish(const Carried& carried, const States& states) override;

  Ref read(Slot slot);
  Ref load(int step);
  Ref compute(Ref ref);
  Ref arithmetic(Ref ref);
  /// A total of doublewords is kept in the host's order.
  Ref reordered(const Carried& carried, Ref total);
  Ref repair(Ref ref);
  /// Between the order of a register and that of the step's window.
  Ref reorder(int step, Ref data);
  /// Even a constant.
  Ref at_full_size(Ref value) {
    return in_chain() || b_[value].size == size_ ? value : b_.rearrange(Form::spread, size_, value);
  }

  int size_;
};

}  // namespace synth::jit::wide
