#include "random_programs.hpp"

#include <algorithm>
#include <cstring>

#include "semantics/primitives.hpp"
#include "synth/synth.hpp"

namespace synth::testing {
namespace {

using isa::Role;
namespace effect = isa::effect;

// Random operands stay below these: loop counters, an index, and four pointers.
constexpr int counters = 24, index_register = 27, pointers = 28;

using Random = std::mt19937_64;

template <class T>
T pick(Random& random, std::initializer_list<T> choices) {
  return choices.begin()[random() % choices.size()];
}

u64 awkward_doubleword(Random& random) {
  const u64 bits = random();
  switch (random() % 7) {
    case 0: return bits;
    case 1: return static_cast<u64>(s64{static_cast<s32>(awkward_word(random))});
    case 2:
      return (bits >> 63 << 63) |
             pick<u64>(random, {0, 1, 0xFFFFFFFF, 0x000FFFFFFFFFFFFF, 0x0010000000000000,
                                0x3690000000000000, 0x380FFFFFF0000000, 0x41DFFFFFFFE00000,
                                0x43E0000000000000, 0x47EFFFFFF0000000, 0x7FEFFFFFFFFFFFFF,
                                0x7FF0000000000000, 0x7FF4000000000000, 0x7FF8000000000001,
                                0x7FFFFFFFFFFFFFFF});
    case 3: return (bits & 0x807FFFFFFFFFFFFF) | 0x3F80000000000000;
    default: return prim::widen_single(awkward_word(random));
  }
}

V128 awkward_vector(Random& random) {
  if (random() % 4 == 0) return V128::all(awkward_word(random));
  std::array<u32, 4> words{};
  for (u32& word : words) word = awkward_word(random);
  for (int half = 0; half < 4 && random() % 5 == 0; half += 2) {
    const u64 value = awkward_doubleword(random);
    words[half] = static_cast<u32>(value >> 32);
    words[half + 1] = static_cast<u32>(value);
  }
  return V128::from(words);
}

void fill(Random& random, std::byte* bytes, u64 size) {
  for (u64 at = 0; at + 4 <= size; at += 4) {
    const u32 word = awkward_word(random);
    std::memcpy(bytes + at, &word, 4);
  }
}

}  // namespace

u32 awkward_word(Random& random) {
  const auto bits = static_cast<u32>(random());
  switch (random() % 6) {
    case 0: return bits;
    case 1: return bits % 70;
    case 2:
      return (bits & 0x80000000) |
             pick<u32>(random,
                       {0, 1, 0x7FFF, 0x8000, 0xFFFF, 0x7FFFFF, 0x800000, 0x1F800000, 0x3F800000,
                        0x4F000000, 0x7F7FFFFF, 0x7F800000, 0x7FA00000, 0x7FC00001, 0x7FFFFFFF});
    case 3: return std::bit_cast<u32>(static_cast<f32>(bits % 64) / 4);
    default: return (bits & 0x83FFFFFF) | 0x3E000000;
  }
}

RandomProgram::RandomProgram(Isa isa, u64 seed)
    : isa_(isa), seed_(seed), random_(seed), registers_(pick(random_, {4, 8, counters})) {
  // A few rows at a time meet each other far more often than all of them would.
  const auto table = isa::rows(isa);
  const auto count = pick<std::size_t>(random_, {4, 12, 60});
  while (rows_.size() < count) {
    const isa::Row& row = table[random_() % table.size()];
    const bool reads_clock = row.name.starts_with("mftb");
    if (!row.alias && !reads_clock) rows_.push_back(&row);
    if (!row.alias && (row.effects & (effect::loads | effect::stores)) != 0) rows_.push_back(&row);
  }
  add_sequence(0);
  for (int i = 0; i < 8; ++i) add(isa == Isa::ppc ? ppc::nop() : spu::lnop());
  add(isa == Isa::ppc ? ppc::ba(0) : spu::stop(1));
}

s32 RandomProgram::operand(const isa::Row& row, std::size_t index) {
  const isa::Field& field = *row.fields[index];
  const isa::Layout& layout = field.layout;
  const bool accesses = (row.effects & (effect::loads | effect::stores)) != 0 && below(20) != 0;
  if (accesses && index > 0 && field.name.starts_with("RA"))
    return below(5) == 0 ? 1 + below(2) : pointers + below(4);
  if (accesses && field.name == "RB") return index_register;
  if (accesses && field.role == Role::offset)
    return below(8) == 0 ? layout.step * below(20) : 16 * (below(6) - 2);
  if (accesses && field.kind == isa::Kind::label) return 0x4000 + 4 * below(64);
  if (field.role == Role::relative) return 4 + 4 * below(6);
  if (field.name == "SPR") return pick(random_, {1, 1, 8, 9, 256, 5});
  if (isa::is_register(field.kind)) return std::clamp(below(registers_), layout.min, layout.max);
  if (below(3) == 0) return pick(random_, {layout.min, layout.max, std::max(layout.min, 0)});
  return layout.min + layout.step * below((layout.max - layout.min) / layout.step + 1);
}

void RandomProgram::add_any(bool may_branch) {
  const isa::Row& row = *rows_[random_() % rows_.size()];
  const bool direct = row.arity > 0 && row.operands().back()->role == Role::relative;
  if ((row.effects & effect::branches) != 0 && (!may_branch || (!direct && below(8) != 0))) return;
  u32 word = row.encoding.bits;
  for (std::size_t i = 0; i < row.arity; ++i)
    word = row.fields[i]->layout.insert(word, operand(row, i));
  words.push_back(word);
}

void RandomProgram::add_loop(int depth) {
  const int counter = counters + depth;
  const int trips = depth == 0 ? pick(random_, {1, 2, 5, 9, 40, 300}) : 1 + below(12);
  const bool uses_ctr = isa_ == Isa::ppc && depth == 0 && below(2) == 0;
  add(isa_ == Isa::ppc ? ppc::li(counter, trips) : spu::il(counter, trips));
  if (uses_ctr) add(ppc::mtctr(counter));
  const auto top = std::ssize(words);
  if (depth < 2 && below(4) == 0) {
    add_sequence(depth + 1);
  } else {
    for (int i = below(12); i >= 0; --i) add_any(false);
  }
  for (int pointer = pointers; pointer < pointers + 4; ++pointer) {
    const int step = pick(random_, {0, 0, 0, 16, 16, 32, -16, 8, 4, 2, 1});
    if (step != 0)
      add(isa_ == Isa::ppc ? ppc::addi(pointer, pointer, step) : spu::ai(pointer, pointer, step));
  }
  const auto back = [&] { return 4 * (top - std::ssize(words)); };
  if (uses_ctr) return add(ppc::bdnz(back()));
  if (isa_ == Isa::spu) {
    add(spu::ai(counter, counter, -1));
    return add(spu::brnz(counter, back()));
  }
  add(ppc::addi(counter, counter, -1));
  add((below(2) == 0 ? ppc::cmpdi : ppc::cmpwi)(counter, 0));
  add(pick(random_, {ppc::bgt, ppc::bne, ppc::bge})(back()));
}

void RandomProgram::add_sequence(int depth) {
  for (int i = 2 + below(depth == 0 ? 30 : 8); i > 0; --i) {
    below(8) == 0 ? add_loop(depth) : add_any(true);
    // After an instruction that it hands over, the JIT takes up again at the next taken branch.
    if (below(3) == 0) add(isa_ == Isa::ppc ? ppc::b(4) : spu::br(4));
  }
}

void RandomProgram::prepare(Sandbox& sandbox) const {
  Random random(seed_);
  machine::State& state = sandbox.state();
  if (isa_ == Isa::spu) {
    for (int n = 0; n < counters; ++n) state[slot::spu(n)] = awkward_vector(random);
    for (int n = 0; n < 4; ++n)
      state[slot::spu(pointers + n)] =
          V128::all(pick<u32>(random, {0x4000, 0x4400, 0x4808, 0x4C00, 0x3FF00}));
    state[slot::spu(index_register)] = V128::all<u32>(32);
    fill(random, sandbox.core().code().data() + 0x4000, 0x2000);
    return;
  }
  for (auto& array : sandbox.arrays) fill(random, array.data(), array.size());
  for (int n = 0; n < counters; ++n) {
    state[slot::gpr(n)] = awkward_doubleword(random);
    state[slot::fpr(n)] = V128::all(awkward_doubleword(random));
    state[slot::vr(n)] = awkward_vector(random);
  }
  for (int bit = 0; bit < 32; ++bit) state[slot::cr_bit(bit)] = random() % 2;
  for (const auto flag : {slot::ca, slot::so, slot::non_java}) state[flag] = random() % 2;
  state[slot::gpr(index_register)] = pick<u64>(random, {0, 16, 8, 5});
  for (int n = 0; n < 4; ++n) {
    const u64 base = random() % 5 == 0
                         ? Sandbox::ppe_text + 0x4000
                         : Sandbox::array_address(pick<u64>(random, {0, 1, 2, 2, 3, 3}));
    state[slot::gpr(pointers + n)] = base + pick<u64>(random, {64, 64, 512, 2048, 3904});
  }
  // The JIT has its own ways for a stack and a table of contents, also near the ends of memory.
  for (int n = 1; n <= 2 && random() % 3 != 0; ++n)
    state[slot::gpr(n)] = Sandbox::ppe_text + pick<u64>(random, {0x4000, 0x4004, 0x7F00, 0x7FF0});
  state.fpscr.words[0] = random() % 8 == 0 ? random() % 4 : 0;
}

}  // namespace synth::testing
