// What the public functions have in common: finding the stream, and handing values back.
#pragma once

#include <tuple>

#include "kernel/recorder.hpp"
#include "synth/support/error.hpp"

namespace synth::frontend {

/// One call of a public function that makes an expression.
class Recording {
 public:
  /// In the stream of the first staged term.
  explicit Recording(std::span<const Term> terms)
      : recorder_(find(terms)), r(recorder_->at(terms[0].where)) {}

  [[nodiscard]] Expr result(kernel::ValueId value) const {
    return Expr({recorder_, r.offer(value)});
  }
  [[nodiscard]] Expr result(kernel::Node value) const { return result(value.id()); }

 private:
  static const std::shared_ptr<kernel::Recorder>& find(std::span<const Term> terms) {
    for (const Term& term : terms) {
      if (term.staged != nullptr) return term.staged->handle().recorder;
    }
    throw TypeError(
        (terms.empty() ? Where() : terms[0].where)
            .prefix("at least one operand must be a variable, an element or an expression"));
  }

  const std::shared_ptr<kernel::Recorder>& recorder_;

 public:
  kernel::Recorder& r;
};

/// Reads the operands in order, and returns `make(recorder, operands...)` as an expression.
template <std::same_as<Term>... Terms>
Expr record(auto make, const Terms&... terms) {
  const Recording call{std::array{terms...}};
  const std::array operands{call.r.node(terms)...};
  return call.result(
      std::apply([&](auto... operand) { return make(call.r, operand...); }, operands));
}

}  // namespace synth::frontend
