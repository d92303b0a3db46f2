#include "random_loops.hpp"

#include <algorithm>
#include <cstring>

#include "semantics/primitives.hpp"
#include "synth/synth.hpp"

namespace synth::testing {
namespace {

namespace effect = isa::effect;
using isa::Kind;

// Registers: the loop leaves 1 to 7 alone.
constexpr int temporaries = 8, carries_up = 19, totals = 20, counter = 24, pointers = 28;

/// Mostly of everyday size. `rarity` says how seldom it is not.
u32 single(std::mt19937_64& random, u64 rarity, u32 special) {
  if (random() % rarity == 0) return special != 1 ? special : awkward_word(random);
  // Some are short, so that their products are exact.
  const u32 kept = random() % 4 == 0 ? 0x81E00000 : 0x81FFFFFF;
  return (static_cast<u32>(random()) & kept) + 0x3F000000;
}

}  // namespace

// No expression here draws twice in an order that is the compiler's choice, so that a seed means
// the same loop in every build.
RandomLoop::RandomLoop(Isa isa, u64 seed)
    : isa_(isa), seed_(seed), plain_(seed % 3 == 1), random_(seed) {
  data_ = isa == Isa::spu ? pick({Data::vectors, Data::vector_floats})
                          : pick({Data::integers, Data::integers, Data::singles, Data::doubles,
                                  Data::vectors, Data::vector_floats});
  const int usual = below(4);
  for (int& log_size : log_sizes_) {
    log_size = data_ == Data::singles || data_ == Data::vector_floats ? 2
               : data_ == Data::doubles                               ? pick({3, 3, 2})
                                        : pick({usual, usual, below(4)});
  }
  if (!plain_) vector_step_ = pick({16, 16, 16, 32, -16});
  while (rows_.size() < 8) {
    const isa::Row& row = isa::rows(isa)[below(isa::rows(isa).size())];
    if (!row.alias && suits(row)) rows_.push_back(&row);
  }
  const int trips = plain_ ? pick({130, 200}) : pick({25, 40, 67, 130, 130, 700});
  add(isa == Isa::ppc ? ppc::li(counter, trips) : spu::il(counter, trips));
  if (isa == Isa::ppc) add(ppc::mtctr(counter));
  const auto top = std::ssize(words);
  if (!plain_) unroll_ = pick({1, 1, 1, 1, 1, 1, 2, 2, 3, 4, 8});
  const std::mt19937_64 same = random_;
  for (copy_ = 0; copy_ < unroll_; ++copy_) {
    // Now and then the last copy differs.
    if (copy_ + 1 < unroll_ || seed % 8 != 0) random_ = same;
    defined_.clear();
    add_iteration();
  }
  close_loop(top);
  for (const std::ptrdiff_t at : breaks_) words[at] |= 4 * (std::ssize(words) - at);
  add(isa == Isa::ppc ? ppc::ba(0) : spu::stop(1));
}

void RandomLoop::add_iteration() {
  add_access(0, false);
  for (int i = below(9); i >= 0; --i) {
    switch (below(11)) {
      case 0:
      case 1: {
        const int stream = below(4);
        add_access(stream, !plain_ && below(3) == 0);
        break;
      }
      case 2:
      case 3:
        data_ < Data::vectors               ? add_branch()
        : isa_ == Isa::ppc&& seed_ % 4 == 0 ? add_vector_break()
                                            : add_operation();
        break;
      default: add_operation();
    }
  }
  for (int total = totals; total < totals + 2 && below(2) == 0; ++total) add_total(total);
  if (below(4) != 0) add_access(below(4), true);
}

bool RandomLoop::suits(const isa::Row& row) const {
  if (row.arity < 2 || !row.fields[0]->writes() ||
      (row.effects & (effect::loads | effect::stores | effect::branches | effect::overflows)) != 0)
    return false;
  const Kind kind = row.fields[0]->kind;
  const bool is_float = row.unit == isa::Unit::vector_float || row.unit == isa::Unit::even6;
  switch (data_) {
    case Data::integers: return kind == Kind::gpr && !row.name.starts_with("mf");
    case Data::singles:
    case Data::doubles:
      return kind == Kind::fpr && (row.effects & effect::records) == 0 &&
             (row.name == "fctidz" || !row.name.starts_with("fct")) &&
             (data_ == Data::doubles || row.name.ends_with("s") || row.name == "fsel" ||
              row.name == "fneg");
    default:
      return (kind == Kind::vr || kind == Kind::spu) && !row.name.ends_with("ch") &&
             is_float == (data_ == Data::vector_floats);
  }
}

int RandomLoop::source() {
  if (!plain_ && below(40) == 0) return pick({temporaries + below(8), counter, pointers});
  return below(4) == 0 || defined_.empty() ? 1 + below(7) : defined_[below(defined_.size())];
}

int RandomLoop::target() { return defined_.emplace_back(temporaries + below(8)); }

void RandomLoop::add_access(int stream, bool store) {
  const int reg = store && !defined_.empty() ? defined_.back() : target();
  const int pointer = pointers + stream;
  const int log_size = log_sizes_[stream];
  const int offset = (copy_ + (below(4) == 0 ? below(5) : 0)) << log_size;
  const auto either = [&](auto put, auto get) {
    add(store ? put(reg, offset, pointer) : get(reg, offset, pointer));
  };
  if (isa_ == Isa::spu) {
    const int distance = 16 * (copy_ + below(2));
    return add(store ? spu::stqd(reg, distance, pointer) : spu::lqd(reg, distance, pointer));
  }
  if (data_ >= Data::vectors) {
    const int index = copy_ != 0 ? temporaries : 0;
    if (copy_ != 0) add(ppc::li(index, 16 * copy_));
    return add(store ? vmx::stvx(reg, index, pointer) : vmx::lvx(reg, index, pointer));
  }
  if (data_ != Data::integers)
    return log_size == 2 ? either(ppc::stfs, ppc::lfs) : either(ppc::stfd, ppc::lfd);
  switch (2 * log_size + below(2)) {
    case 0:
    case 1: return either(ppc::stb, ppc::lbz);
    case 2: return either(ppc::sth, ppc::lhz);
    case 3: return either(ppc::sth, ppc::lha);
    case 4: return either(ppc::stw, ppc::lwz);
    case 5: return either(ppc::stw, ppc::lwa);
    default: return either(ppc::std, ppc::ld);
  }
}

void RandomLoop::add_operation() {
  const isa::Row& row = *rows_[below(rows_.size())];
  u32 word = row.encoding.bits;
  for (std::size_t i = row.arity; i-- > 0;) {
    const isa::Field& field = *row.fields[i];
    const isa::Layout& layout = field.layout;
    const int any = layout.min + layout.step * below((layout.max - layout.min) / layout.step + 1);
    word = layout.insert(word, !isa::is_register(field.kind) ? any
                               : i > 0                       ? source()
                               : field.reads()               ? defined_.back()
                                                             : target());
  }
  words.push_back(word);
}

void RandomLoop::add_branch() {
  const int changed = defined_.back();
  const int other = below(4) == 0 ? totals + 3 : source();
  add(data_ != Data::integers ? ppc::fcmpu(0, changed, other)
                              : pick({ppc::cmpd(changed, other), ppc::cmpw(changed, other),
                                      ppc::cmpld(changed, other), ppc::cmplw(changed, other)}));
  if (below(6) == 0) {
    if (data_ == Data::integers && below(2) == 0) return add(ppc::tweq(changed, other));
    breaks_.push_back(std::ssize(words));
    return add(pick({ppc::beq(0), ppc::beq(0), ppc::blt(0)}));
  }
  const auto branch = std::ssize(words);
  add(pick({ppc::blt(0), ppc::bge(0), ppc::bne(0), ppc::bgt(0), ppc::bso(0)}));
  const std::vector<int> outside = defined_;
  switch (below(7)) {
    case 4:  // a record, and where it was set
      add(data_ == Data::integers ? ppc::mr(totals + 3, changed) : ppc::fmr(totals + 3, changed));
      add(ppc::mr(totals + 2, counter));
      break;
    case 0: add(ppc::addi(totals + 2, totals + 2, 1)); break;
    case 1: add_operation(); [[fallthrough]];
    case 2: add_access(below(4), true); break;
    case 3: add_branch(); break;
    default:
      add(data_ == Data::integers ? ppc::mr(changed, pick({other, source()}))
                                  : ppc::fmr(changed, other));
  }
  defined_ = outside;
  words[branch] |= 4 * (std::ssize(words) - branch);
}

void RandomLoop::add_vector_break() {
  constexpr int all_hold = 24, none_holds = 26;
  const int tested = defined_.back();
  const int other = source();
  const int mask = target();
  add(pick({vmx::vcmpequw_rc(mask, tested, other), vmx::vcmpeqfp_rc(mask, tested, other),
            vmx::vcmpgtub_rc(mask, tested, other)}));
  breaks_.push_back(std::ssize(words));
  add(pick({ppc::bc(4, none_holds, 0), ppc::bc(4, none_holds, 0), ppc::bc(4, all_hold, 0),
            ppc::bc(12, all_hold, 0)}));
}

void RandomLoop::add_doubleword_total(int total, int term) {
  constexpr int carry = 16, sum = 17;
  if (isa_ == Isa::spu) {
    for (const Instruction& instruction :
         {spu::cg(carry, total, term), spu::shufb(carry, carry, carry, carries_up),
          spu::addx(carry, total, term), spu::ori(total, carry, 0)})
      add(instruction);
    return;
  }
  for (const Instruction& instruction :
       {vmx::vadduwm(sum, total, term), vmx::vcmpgtuw(carry, total, sum),
        vmx::vperm(carry, carry, 0, carries_up), vmx::vsubuwm(total, sum, carry)})
    add(instruction);
}

void RandomLoop::add_total(int total) {
  const int term = defined_.back();
  if (data_ == Data::vectors && below(4) == 0) return add_doubleword_total(total, term);
  const auto one_of = [&](auto... mnemonics) { add(pick({mnemonics(total, total, term)...})); };
  if (isa_ == Isa::spu)
    return data_ == Data::vectors ? one_of(spu::a, spu::ah, spu::or_, spu::xor_)
                                  : one_of(spu::fa, spu::fs);
  switch (data_) {
    case Data::singles: return one_of(ppc::fadds, ppc::fsubs, ppc::fadd);
    case Data::doubles:
      return add(pick({ppc::fadd(total, total, term), ppc::fmadd(total, term, term, total)}));
    case Data::vectors:
      return one_of(vmx::vadduwm, vmx::vsububm, vmx::vmaxsh, vmx::vminuw, vmx::vand);
    case Data::vector_floats: return one_of(vmx::vaddfp, vmx::vmaxfp);
    case Data::integers: break;
  }
  if (below(3) == 0) {
    add(pick({ppc::cmpd(total, term), ppc::cmpld(total, term)}));
    add(pick({ppc::blt(8), ppc::bge(8)}));
    return add(ppc::mr(total, term));
  }
  one_of(ppc::add, ppc::add, ppc::xor_, ppc::or_, ppc::and_);
  if (below(2) == 0)
    add(pick({ppc::extsw(total, total), ppc::clrldi(total, total, 32), ppc::extsh(total, total)}));
}

void RandomLoop::close_loop(std::ptrdiff_t top) {
  for (int stream = 0; stream < 4; ++stream) {
    const int step = !plain_ && below(12) == 0 ? 0
                     : data_ >= Data::vectors  ? vector_step_
                                               : 1 << log_sizes_[stream];
    const int pointer = pointers + stream;
    if (step != 0)
      add(isa_ == Isa::ppc ? ppc::addi(pointer, pointer, step * unroll_)
                           : spu::ai(pointer, pointer, step * unroll_));
  }
  add(isa_ == Isa::ppc ? ppc::addi(counter, counter, -unroll_) : spu::ai(counter, counter, -1));
  const std::ptrdiff_t back = 4 * (top - std::ssize(words));
  add(isa_ == Isa::ppc ? ppc::bdnz(back) : spu::brnz(counter, back));
}

void RandomLoop::prepare(Sandbox& sandbox) const {
  std::mt19937_64 random(~seed_);
  const auto choose = [&](std::initializer_list<u32> choices) {
    return choices.begin()[random() % choices.size()];
  };
  const u64 rarity = choose({1, 3, 100, 100000});
  const u32 special = choose({1, 1, 1, 0, 0x7FC00001, 0x400001, 0x100});
  const bool has_floats = data_ != Data::integers && data_ != Data::vectors;
  const auto word = [&] {
    return has_floats ? single(random, rarity, special) : awkward_word(random);
  };
  const auto fill = [&](std::byte* bytes, u64 size, bool with_doubles) {
    for (u64 at = 0; at + 8 <= size; at += 8) {
      const u32 first = word();
      const u64 pair = !with_doubles       ? u64{first} << 32 | word()
                       : random() % 2 == 0 ? prim::widen_single(first)
                                           : prim::widen_single(first) + random() % 1000;
      std::memcpy(bytes + at, &pair, 8);
    }
  };
  machine::State& state = sandbox.state();
  for (int n = 1; n < counter; ++n) {
    const auto invariant = [&] { return has_floats ? single(random, 8, 1) : awkward_word(random); };
    const std::array lanes{invariant(), invariant(), invariant(), invariant()};
    const V128 vector =
        random() % 2 == 0 ? V128::all(lanes[0]) : V128::of(lanes[0], lanes[1], lanes[2], lanes[3]);
    state[isa_ == Isa::spu ? slot::spu(n) : slot::vr(n)] = vector;
    if (isa_ == Isa::spu) continue;
    state[slot::fpr(n)] = V128::all(prim::widen_single(invariant()));
    state[slot::gpr(n)] = random() % 2 == 0   ? random() % 100
                          : random() % 4 == 0 ? random()
                                              : static_cast<s32>(random());
  }
  const u32 nothing = isa_ == Isa::spu ? 0x80808080 : 0x10101010;
  state[isa_ == Isa::spu ? slot::spu(carries_up) : slot::vr(carries_up)] =
      V128::of(0x04050607, nothing, choose({0x0C0D0E0F, 0x0C0D0E0F, 0x04050607}), nothing);
  for (int stream = 0; stream < 4; ++stream) {
    const u32 near = choose({0, 0, 0, 1, 2, 5, 17})
                     << (data_ >= Data::vectors ? 4 : log_sizes_[stream]);
    const u32 place = choose({0, 1, 2, 3}) * (isa_ == Isa::spu ? 0x4000 : 1056) + near;
    if (isa_ == Isa::spu) state[slot::spu(pointers + stream)] = V128::all(0x8000 + place);
    if (isa_ == Isa::ppc)
      state[slot::gpr(pointers + stream)] = Sandbox::array_address(log_sizes_[stream]) + place;
  }
  if (isa_ == Isa::spu) return fill(sandbox.core().code().data() + 0x4000, 0x18000, false);
  for (std::size_t i = 0; i < sandbox.arrays.size(); ++i)
    fill(sandbox.arrays[i].data(), Sandbox::array_size, has_floats && i == 3);
  state[slot::non_java] = random() % 2;
}

}  // namespace synth::testing
