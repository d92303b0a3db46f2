#include "transform/polyhedral/forms.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace synth::transform::polyhedral {
namespace {

constexpr int deepest = 40;
constexpr std::int64_t largest = 1 << 28;

bool is_small(std::int64_t number) { return number > -largest && number < largest; }

bool fits_int64(DType dtype) { return is_integer(dtype) && dtype != DType::uint64; }

}  // namespace

Forms::Forms(const Tree& tree, std::span<const Statement* const> loops, Nest& nest)
    : tree_(tree), nest_(nest) {
  std::set<int> written;
  for (const Statement* loop : loops) {
    tree.walk(*loop, [&](const Statement& each) {
      for (const BlockId child : tree.children(each)) blocks_.insert(child);
      if (const auto* assign = std::get_if<Assign>(&each.what)) assigned_.insert(assign->variable);
      if (std::holds_alternative<StoreElement>(each.what))
        written.insert(tree.space(each.space).parameter);
    });
  }
  for (const Statement* loop : loops)
    tree.walk(*loop, [&](const Statement& each) { classify(each, written); });
}

void Forms::classify(const Statement& statement, const std::set<int>& written) {
  if (const auto* loop = std::get_if<For>(&statement.what))
    sources_[tree_.loops[loop->loop].index] = Source::indices;
  const auto* define = std::get_if<Define>(&statement.what);
  if (define == nullptr) return;
  const Value& value = tree_[define->value];
  Source own = Source::outside;
  if (value.op == Op::element) {
    own = written.contains(tree_.space(statement.space).parameter) ? Source::changes
                                                                   : Source::constant_arrays;
  } else if (value.op == Op::read) {
    own = is_assigned(static_cast<VariableId>(value.number)) ? Source::changes : Source::outside;
  }
  for (const ValueId arg : value.args) own = std::max(own, source(arg));
  sources_[define->value] = own;
  if (own == Source::outside) nest_.invariants.push_back(define->value);
}

Forms::Source Forms::source(ValueId id) const {
  const auto found = sources_.find(id);
  return found != sources_.end() ? found->second : Source::outside;
}

std::optional<LinearSum> Forms::arithmetic(const Value& value, int depth) {
  const DType dtype = value.type.dtype;
  if (!is_signed(dtype) || size_of(dtype) < 4) return std::nullopt;
  const bool is_binary = value.op >= Op::add && value.op <= Op::mul;
  if (!is_binary && value.op != Op::neg && value.op != Op::convert) return std::nullopt;
  auto x = linear(value.args[0], depth + 1);
  if (!x || !is_binary) return x && value.op == Op::neg ? combined({}, -1, *x) : x;
  const auto y = linear(value.args[1], depth + 1);
  if (!y) return std::nullopt;
  if (value.op != Op::mul) return combined(*x, value.op == Op::add ? 1 : -1, *y);
  if (x->terms.empty()) return combined({}, x->constant, *y);
  return y->terms.empty() ? std::optional(combined({}, y->constant, *x)) : std::nullopt;
}

std::optional<LinearSum> Forms::linear(ValueId id, int depth) {
  const Value& value = tree_[id];
  if (!fits_int64(value.type.dtype) || depth > deepest || --budget_ < 0) return std::nullopt;
  if (value.op == Op::constant && is_small(value.scalar().as<std::int64_t>()))
    return LinearSum{{}, value.scalar().as<std::int64_t>()};
  if (value.op == Op::index && source(id) == Source::indices) return LinearSum{{{id, 1}}};
  if (auto sum = arithmetic(value, depth);
      sum && is_small(sum->constant) &&
      std::ranges::all_of(sum->terms, [](const auto& term) { return is_small(term.second); })) {
    if (size_of(value.type.dtype) == 4) weighed(*sum);
    return sum;
  }
  if (source(id) != Source::outside) return std::nullopt;
  if (value.op == Op::read && is_inside(value.block))
    id = first_reads_.try_emplace(static_cast<VariableId>(value.number), id).first->second;
  nest_.parameters.insert(id);
  return LinearSum{{{id, 1}}};
}

std::string Forms::weighed(const LinearSum& sum) {
  std::int64_t total = 0;
  for (const auto& [id, factor] : sum.terms) total += std::abs(factor);
  weight_ = std::max(weight_, total);
  return text_of(sum);
}

std::optional<std::string> Forms::beyond(ValueId index, int sign, ValueId bound, int gap,
                                         int depth) {
  if (const auto sum = linear(bound))
    return fmt::format("{} >= {}", weighed(combined({{{index, sign}}}, -sign, *sum)), gap);
  const Value& value = tree_[bound];
  if (depth > 8 || !is_signed(value.type.dtype)) return std::nullopt;
  const auto part = [&](int arg) { return beyond(index, sign, value.args[arg], gap, depth + 1); };
  if (value.op == Op::convert) return size_of(value.type.dtype) == 8 ? part(0) : std::nullopt;
  if (value.op != Op::min && value.op != Op::max) return std::nullopt;
  const auto x = part(0);
  const auto y = part(1);
  if (!x || !y) return std::nullopt;
  return fmt::format("({} {} {})", *x, (value.op == Op::max) == (sign > 0) ? "and" : "or", *y);
}

std::optional<std::string> Forms::constraint(ValueId condition, int depth) {
  const Value& value = tree_[condition];
  if (value.type.dtype != DType::boolean || depth > 6) return std::nullopt;
  if (value.op == Op::constant) return value.number != 0 ? "true" : "false";
  if (is_comparison(value.op)) {
    const auto x = linear(value.args[0]);
    const auto y = linear(value.args[1]);
    if (!x || !y) return std::nullopt;
    constexpr std::array signs{"<", "<=", "="};
    return fmt::format("{} {} 0", weighed(combined(*x, -1, *y)),
                       signs[static_cast<int>(value.op) - static_cast<int>(Op::less)]);
  }
  if (value.op < Op::and_ || value.op > Op::xor_) return std::nullopt;
  const auto x = constraint(value.args[0], depth + 1);
  const auto y = constraint(value.args[1], depth + 1);
  if (!x || !y) return std::nullopt;
  if (value.op == Op::xor_)
    return fmt::format("((({0}) and not ({1})) or (({1}) and not ({0})))", *x, *y);
  return fmt::format("({} {} {})", *x, value.op == Op::and_ ? "and" : "or", *y);
}

}  // namespace synth::transform::polyhedral
