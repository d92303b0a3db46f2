// Guest floats in a widened loop. The host computes them, and a check at the end of the group says
// whether any could differ from the guest's in value or in flags. Nothing has been stored by then.
//
// With the least care, that is whenever a factor or a product, or on the SPU any number, leaves the
// middle half of the exponents. With more, zeros pass, with the PPE's quiet NaNs and an SPU's
// normal numbers, and then all that raises no new flag.
#pragma once

#include <map>
#include <set>

#include "jit/host_floats.hpp"
#include "jit/wide/entry.hpp"

namespace synth::jit::wide {

class Floats {
 public:
  using Operands = std::array<Vec, 3>;

  Floats(Builder& b, Entry& entry, int care) : b_(b), entry_(entry), care_(care) {}

  /// `x` repeats `uniform`, which does not change in the loop. Guards may tie down its size.
  template <class T>
  void learn_size(const Vec& x, const Vec& uniform);

  void take_as_whole_numbers(const Vec& x) {
    for (std::set<Ref>* known : {&not_small_, &not_infinite_, &quiet_}) known->insert(x.in(b_));
  }

  /// With `propagates`, a later check sees an infinity or a NaN in the result.
  template <class T>
  Vec ppe(semantics::FloatOp op, const Operands& operands, bool propagates);
  /// After a double has been rounded.
  void check_rounded(const Vec& single, const Vec& was_zero);
  template <class T>
  void check_compared(const Vec& x, bool ordered);
  template <class T>
  void refuse_signalling(const Vec& x);

  Vec spu(semantics::SpuFloatOp op, const Operands& operands, bool propagates);

  /// Fails the group if the mask has a bit set.
  void refuse(const Vec& mask);
  /// One of them is not zero if the group has failed.
  std::vector<Int> failures();

 private:
  using Totals = std::map<std::pair<int, Lane>, Vec>;
  struct Refused {
    Vec signs;  // in which the sign of any byte counts
    Vec bits;   // and any bit
  };

  [[nodiscard]] bool is_known(const Vec& x) const { return ordinary_.contains(x.in(b_)); }
  [[nodiscard]] bool is_not_small(const Vec& x) const {
    return is_known(x) || not_small_.contains(x.in(b_));
  }
  template <class T>
  void require_ordinary(const Vec& x);
  template <class T>
  void require_finite(const Vec& x);
  template <class T>
  void require_not_infinite(const Vec& x);
  template <class T>
  void require_not_small(const Vec& x);
  /// Whether it is known to be finite, or a choice among such values.
  [[nodiscard]] bool is_compared(Ref x, int depth) const;
  [[nodiscard]] bool may_underflow(semantics::FloatOp op, const Operands& operands) const;
  template <class T>
  void check_quickly(semantics::FloatOp op, const Operands& operands, const Vec& result,
                     bool propagates);
  template <class T>
  void check_underflow(semantics::FloatOp op, const Operands& operands, const Vec& result);
  template <class T>
  void check_tiny(const Vec& result, auto is_exact);
  template <class T>
  Vec with_guest_nans(semantics::FloatOp op, const Operands& operands, const Vec& result);
  /// The FPSCR in each part of a vector of that size.
  Vec status(int size);
  Vec flushed(const Vec& x);
  Vec normal_spu(semantics::SpuFloatOp op, const Operands& operands);
  Vec exact_spu(semantics::SpuFloatOp op, Operands operands);
  [[nodiscard]] int size_of(const Vec& x) const { return b_[x.in(b_)].size; }

  /// Combines `x` with the others of its size and type.
  template <class T>
  void gather(Totals& totals, const Vec& x, auto combine) {
    const auto [entry, added] = totals.try_emplace({size_of(x), prim::lane_of<T>()}, x);
    if (!added) entry->second = combine(x, entry->second);
  }
  template <class T>
  void close(int size);

  Builder& b_;
  Entry& entry_;
  int care_;
  // What is known of values, or checked in this group
  std::set<Ref> ordinary_;
  std::set<Ref> moderate_;   // in the middle quarter of the exponents
  std::set<Ref> not_small_;  // zero, a NaN, or no smaller than an ordinary number
  std::set<Ref> not_infinite_;
  std::set<Ref> normal_or_zero_;
  std::set<Ref> products_;  // which their users check
  std::set<Ref> compared_;  // and finite
  std::set<Ref> quiet_;     // no signalling NaN
  std::set<Ref> refusals_;

  std::map<int, Refused> refused_;  // by size
  Totals all_ordinary_;
  Totals any_carry_;  // out of an exponent
  Totals largest_;
  Totals smallest_;
  Greatest greatest_;  // magnitude of an SPU's results
};

}  // namespace synth::jit::wide
