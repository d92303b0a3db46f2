#include "jit/builder.hpp"

#include <algorithm>

namespace synth::jit {
namespace {

bool commutes(const Instr& instr) {
  const Op op = instr.op;
  return !prim::is_float(instr.lane) &&
         (op == Op::add || op == Op::mul || op == Op::and_ || op == Op::or_ || op == Op::xor_ ||
          op == Op::eq || op == Op::ne);
}

}  // namespace

int Builder::add_block(float weight, int loop) {
  Block& block = function_.blocks.emplace_back();
  block.weight = weight;
  block.loop = loop;
  return static_cast<int>(function_.blocks.size()) - 1;
}

std::pair<int, int> Builder::enter(int block, int preheader) {
  return {std::exchange(block_, block), std::exchange(preheader_, preheader)};
}

Ref Builder::add_parameter(int block, bool vector, u8 width, int size) {
  std::vector<Ref>& parameters = function_.blocks[block].parameters;
  const int position = static_cast<int>(parameters.size());
  parameters.push_back(static_cast<Ref>(function_.instrs.size()));
  function_.instrs.push_back({.form = Form::parameter,
                              .vector = vector,
                              .number = position,
                              .block = block,
                              .width = width,
                              .size = static_cast<u8>(size)});
  return parameters.back();
}

Ref Builder::constant(u64 value) {
  return intern({.width = static_cast<u8>(std::bit_width(value)),
                 .constant = V128::from(std::array<u64, 2>{value, 0})});
}

Ref Builder::constant(V128 value) { return intern({.vector = true, .constant = value}); }

Ref Builder::intern(const Instr& instr) {
  const auto halves = instr.constant.lanes<u64>();
  const auto [entry, added] = known_.try_emplace({halves[0], halves[1], u64{instr.vector}},
                                                 static_cast<Ref>(function_.instrs.size()));
  if (added) function_.instrs.push_back(instr);
  return entry->second;
}

Ref Builder::append(Instr instr) {
  const auto ref = static_cast<Ref>(function_.instrs.size());
  if (instr.block < 0) instr.block = block_;
  function_.instrs.push_back(instr);
  (is_cold() ? function_.cold[cold_] : function_.blocks[instr.block].code).push_back(ref);
  return ref;
}

Ref Builder::share(Instr instr, bool may_hoist) {
  if (is_cold()) return append(instr);
  const auto pack = [](int high, int low) {
    return u64{static_cast<u32>(high)} << 32 | static_cast<u32>(low);
  };
  const int kind = static_cast<int>(instr.form) << 24 | static_cast<int>(instr.op) << 16 |
                   static_cast<int>(instr.lane) << 8 | static_cast<int>(instr.vector);
  const Key key{pack(instr.args[0], instr.args[1]), pack(instr.args[2], instr.number),
                pack(kind, instr.size)};
  const auto [entry, added] = known_.try_emplace(key, none);
  if (!added &&
      (function_[entry->second].block == block_ || function_[entry->second].block == preheader_)) {
    return entry->second;
  }
  const auto invariant = [&](Ref arg) { return is_invariant(arg); };
  if (may_hoist && preheader_ >= 0 && std::ranges::all_of(instr.args, invariant)) {
    instr.block = preheader_;
  }
  return entry->second = append(instr);
}

Ref Builder::fold(const Instr& instr) {
  std::array<V128, 3> values;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (instr.args[i] == none) continue;
    if (!is_constant(instr.args[i])) return none;
    values[i] = function_[instr.args[i]].constant;
  }
  return constant_like({.vector = instr.vector, .constant = evaluate(function_, instr, values)});
}

Ref Builder::primitive(Op op, Lane lane, Ref a, Ref b, Ref c) {
  const bool on_vectors = function_[a].vector;
  const bool vector = on_vectors ? op != Op::extract && op != Op::sign_bits && op != Op::to_integer
                                 : op == Op::splat || op == Op::from_integer;
  Instr instr{Form::primitive, op, lane, vector, {a, b, c}};
  for (const Ref arg : instr.args) {
    if (arg != none && vector) instr.size = std::max(instr.size, function_[arg].size);
  }
  if (instr.rounds()) return share(instr, false);
  if (!on_vectors && prim::is_float(lane) && prim::is_comparison(op)) {
    instr.width = 1;
    return share(instr, true);
  }
  if (const Ref folded = fold(instr); folded != none) return folded;
  if (commutes(instr) && is_constant(a)) std::swap(instr.args[0], instr.args[1]);
  if (!vector) instr.width = width_of(instr);
  const Ref simpler = on_vectors ? simplify_vector(instr) : simplify_scalar(instr);
  return simpler != none ? simpler : share(instr, true);
}

Ref Builder::rearrange(Form form, int size, Ref a, Ref b, int number, Lane lane) {
  if (form == Form::part && is_constant(a)) return a;
  if (form == Form::part && function_[a].form == Form::spread) return function_[a].args[0];
  const bool may_round = form == Form::resize && prim::is_float(lane);
  return share({.form = form,
                .lane = lane,
                .vector = true,
                .args = {a, b, none},
                .number = number,
                .size = static_cast<u8>(std::max(size, 16))},
               !may_round);
}

Ref Builder::table_load(Ref address, int offset, bool vector) {
  return share({Form::table_load, {}, Lane::u64, vector, {address, none, none}, offset}, true);
}

Condition Builder::condition(Ref flag) {
  const Instr& instr = function_[flag];
  if (instr.form == Form::primitive && prim::is_comparison(instr.op)) {
    return {instr.op, instr.lane, instr.args[0], instr.args[1]};
  }
  return {Op::ne, Lane::u64, flag, constant(u64{0})};
}

}  // namespace synth::jit
