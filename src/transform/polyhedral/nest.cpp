#include "transform/polyhedral/nest.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace synth::transform::polyhedral {

std::string name_of(ValueId id) { return fmt::format("v{}", id); }

std::string text_of(const LinearSum& sum) {
  std::string text = std::to_string(sum.constant);
  for (const auto& [id, factor] : sum.terms)
    text += fmt::format(" {} {}*{}", factor < 0 ? '-' : '+', std::abs(factor), name_of(id));
  return text;
}

bool is_same_element(const Use& a, const Use& b) {
  return a.array == b.array && std::ranges::equal(a.subscripts, b.subscripts, {}, text_of, text_of);
}

}  // namespace synth::transform::polyhedral
