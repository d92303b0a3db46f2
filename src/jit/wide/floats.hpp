// Guest floats in a widened loop. The host computes them, and a check at the end of the group says
// whether any could differ from the guest's in value or in flags. Nothing has been stored by then.
//
// With the least care, that is whenever a product, or on the SPU any number, leaves the middle half
// of the exponents. With more, zeros pass, and then all that raises no new flag.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "jit/host_floats.hpp"

namespace synth::jit::wide {

class Floats {
 public:
  using Operands = std::array<Vec, 3>;

  /// `status` gives the FPSCR in each part of a vector of that size.
  Floats(Builder& b, int care, std::function<Vec(int size)> status)
      : b_(b), care_(care), status_(std::move(status)) {}

  /// Says that the guards have found a value to be in that middle half.
  void take_as_ordinary(const Vec& x) { ordinary_.insert(x.in(b_)); }
  [[nodiscard]] bool is_known(const Vec& x) const { return ordinary_.contains(x.in(b_)); }
  template <class T>
  static Vec is_ordinary(const Vec& x);

  /// With `propagates`, a later check sees an infinity or a NaN in the result.
  template <class T>
  Vec ppe(semantics::FloatOp op, const Operands& operands, bool propagates);
  /// After a double has been rounded.
  void check_rounded(const Vec& single, const Vec& was_zero);
  template <class T>
  void check_compared(const Vec& x, bool ordered);
  template <class T>
  void refuse_signalling(const Vec& x);

  Vec spu(semantics::SpuFloatOp op, const Operands& operands);

  /// Fails the group if a lane of the mask is set.
  void refuse(const Vec& mask);
  /// Not zero if the group has failed.
  Int failure();

 private:
  template <class T>
  void require_ordinary(const Vec& x);
  template <class T>
  void check_carefully(const Vec& result, const Vec& is_exact);
  template <class T>
  Vec with_guest_nans(semantics::FloatOp op, const Operands& operands, const Vec& result);
  void require_ordinary_or_zero(const Vec& x);
  Vec exact_spu(semantics::SpuFloatOp op, Operands operands);
  [[nodiscard]] int size_of(const Vec& x) const { return b_[x.in(b_)].size; }

  Builder& b_;
  int care_;
  std::function<Vec(int size)> status_;
  std::set<Ref> ordinary_;  // or checked in this group
  std::set<Ref> refusals_;
  std::set<Ref> quiet_;  // no signalling NaN
  // By the size of the vectors, and for the second by that of the lanes
  std::map<int, Vec> refused_;
  std::map<std::pair<int, int>, Vec> all_ordinary_;
  std::map<int, std::pair<Vec, Vec>> extremes_;
};

}  // namespace synth::jit::wide
