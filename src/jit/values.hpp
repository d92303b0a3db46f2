// IR values with the operators and primitives that instruction semantics are written in.
#pragma once

#include "jit/builder.hpp"

namespace synth::jit {

/// A value under construction, or a plain constant that has not met a Builder yet.
template <class Plain>
class Value {
 public:
  Value(Plain constant = {}) : constant_(constant) {}
  Value(Builder& builder, Ref ref) : builder_(&builder), ref_(ref) {}

  [[nodiscard]] Builder* builder() const { return builder_; }
  [[nodiscard]] Plain constant() const { return constant_; }
  [[nodiscard]] Ref in(Builder& builder) const {
    return builder_ != nullptr ? ref_ : builder.constant(constant_);
  }

 private:
  Builder* builder_ = nullptr;
  Ref ref_ = none;
  Plain constant_{};
};

using Int = Value<u64>;
using Vec = Value<V128>;

namespace detail {

template <Op O, class T, class Plain, class... Rest>
auto record(const Value<Plain>& first, const Rest&... rest) {
  using Result = Value<decltype(prim::apply<O, T>(Plain{}))>;
  Builder* builder = first.builder();
  ((builder = builder != nullptr ? builder : rest.builder()), ...);
  if (builder == nullptr) return Result(prim::apply<O, T>(first.constant(), rest.constant()...));
  return Result(*builder, builder->primitive(O, prim::lane_of<T>(), first.in(*builder),
                                             rest.in(*builder)...));
}

}  // namespace detail

template <Op O, class T>
auto apply(const Int& a, const std::convertible_to<Int> auto&... rest) {
  return detail::record<O, T>(a, Int(rest)...);
}
template <Op O, class T>
auto apply(const Vec& a, const std::convertible_to<Vec> auto&... rest) {
  return detail::record<O, T>(a, Vec(rest)...);
}

#define SYNTH_OPERATOR(Type, symbol, op)                      \
  inline Type operator symbol(const Type& a, const Type& b) { \
    return detail::record<Op::op, u64>(a, b);                 \
  }
SYNTH_OPERATOR(Int, +, add)
SYNTH_OPERATOR(Int, -, sub)
SYNTH_OPERATOR(Int, *, mul)
SYNTH_OPERATOR(Int, &, and_)
SYNTH_OPERATOR(Int, |, or_)
SYNTH_OPERATOR(Int, ^, xor_)
SYNTH_OPERATOR(Int, <<, shl)
SYNTH_OPERATOR(Int, >>, shr)
SYNTH_OPERATOR(Vec, &, and_)
SYNTH_OPERATOR(Vec, |, or_)
SYNTH_OPERATOR(Vec, ^, xor_)
#undef SYNTH_OPERATOR

inline Int operator~(const Int& a) { return a ^ ~u64{0}; }
inline Vec operator~(const Vec& a) { return a ^ ~V128{}; }

}  // namespace synth::jit
