// From a program's words to blocks. Whatever names a place in the program gets a label.
#include <algorithm>

#include "optimizer/passes.hpp"

namespace synth::optimizer {
namespace {

using Kind = Block::Kind;

/// After these stops the host reads the next word, and the SPU goes on behind it.
bool is_callback(const Op& op) { return op.is(spu::stop) && op.operands[0] >> 8 == 0x21; }
bool is_hint(const Op& op) { return op.row != nullptr && op.row->unit == isa::Unit::odd15; }
bool is_fence(const Op& op) {
  return op.row == nullptr || op.is(spu::fscrrd) || op.is(spu::fscrwr) || op.is(spu::sync) ||
         op.is(spu::dsync) || is_callback(op);
}

class Lifter {
 public:
  Lifter(const object::Program& program, const Notes* notes)
      : program_(program),
        notes_(notes),
        text_(static_cast<int>(program.text_words)),
        end_(static_cast<int>(program.memory_size())),
        kinds_(program.words.size() + 1, Kind::data),
        starts_(text_ + 1),
        likely_(text_) {
    for (const std::uint32_t word : program.words) ops_.push_back({.other_bits = word});
    for (int i = 0; i < std::ssize(ops_); ++i) ops_[i].origin = i;
  }

  Code run() {
    if (program_.has_addresses && program_.address_uses.empty())
      throw Refusal("code from an ELF file does not say where its addresses are");
    find_instructions();
    for (const object::AddressUse& use : program_.address_uses) note_address(use);
    for (int i = 0; i < text_; ++i) find_starts(i);

    cut_blocks();
    for (Block& block : code_.blocks) {
      for (Op& op : block.ops) name_places(op);
      if (block.is_open())
        std::erase_if(block.ops, [](const Op& op) { return op.is_padding() || is_hint(op); });
    }
    for (const auto& [name, address] : program_.symbols) {
      const Place place = place_of(static_cast<int>(address));
      if (place.offset == 0 || !is_code(static_cast<int>(address))) code_.symbols[name] = place;
    }
    choose_registers();
    return std::move(code_);
  }

 private:
  [[noreturn]] void refuse(int word, const char* problem) const {
    throw Refusal(program_.lines[word].prefix(problem));
  }
  [[nodiscard]] bool is_code(int address) const {
    return address < 4 * text_ && kinds_[address / 4] != Kind::data;
  }
  void start_at(int address) {
    if (is_code(address)) starts_[address / 4] = true;
  }

  /// Until `name_places`, a target is a number.
  static void find_target(Op& op) {
    if (op.row == nullptr || !op.row->has_label || op.is(spu::ila) || op.is(spu::hbr)) return;
    const int last = op.row->arity - 1;
    const int from = op.row->fields[last]->role == isa::Role::relative ? 4 * op.origin : 0;
    op.target = {none, (from + op.operands[last]) & static_cast<int>(spu::local_store_size - 1)};
  }

  /// An instruction has a source line, or can be reached from one that has.
  void find_instructions() {
    std::vector<int> pending{0};
    for (int i = 0; i < text_; ++i) {
      if (program_.lines[i].line > 0) pending.push_back(i);
    }
    while (!pending.empty()) {
      const int i = pending.back();
      pending.pop_back();
      if (i >= text_ || kinds_[i] != Kind::data) continue;
      const bool is_argument = i > 0 && is_callback(Op::of(program_.words[i - 1], 0));
      Op& op = ops_[i];
      if (!is_argument) op = Op::of(program_.words[i], i);
      find_target(op);
      const Notes::Word note = notes_ != nullptr ? notes_->words[i] : Notes::Word();
      op.space = note.space;
      op.pipelines = note.pipelines;
      kinds_[i] = is_fence(op) || note.is_pinned ? Kind::fixed : Kind::free;
      if (op.branches() && op.target) pending.push_back(op.target->offset / 4);
      if (!op.leaves() && (!op.stops() || is_callback(op))) pending.push_back(i + 1);
    }
  }

  void note_address(const object::AddressUse& use) {
    Op& op = ops_[use.word];
    if (op.target) return;
    if (!use.is_whole || (op.row != nullptr && !op.is(spu::ila)))
      refuse(op.origin, "code cannot be moved while this holds part of an address; use ila");
    op.target = {none, op.row != nullptr ? op.operands[1] : static_cast<int>(op.other_bits)};
    start_at(op.target->offset);
    // A table of branches keeps its spacing.
    const auto is_jump = [&](int i) { return i < text_ && ops_[i].is(spu::br); };
    const int first = op.target->offset / 4;
    for (int i = first; is_jump(i) && is_jump(first + 1); ++i) kinds_[i] = Kind::fixed;
  }

  [[nodiscard]] int hinted_word(const Op& hint) const {
    const int word = hint.origin + hint.operands[0] / 4;
    return word >= 0 && word < text_ && ops_[word].branches() ? word : none;
  }

  void find_starts(int i) {
    const Op& op = ops_[i];
    if (i == 0 || kinds_[i] != kinds_[i - 1]) starts_[i] = true;
    if (op.branches() || op.stops()) starts_[i + 1] = true;
    if (is_hint(op) && hinted_word(op) != none) likely_[hinted_word(op)] = true;
    if (!op.target || (is_hint(op) && kinds_[i] == Kind::free)) return;
    if (op.accesses() && is_code(op.target->offset))
      refuse(i, "code cannot be moved while this loads or stores its instructions");
    start_at(op.target->offset);
  }

  void cut_blocks() {
    code_.blocks.push_back(code_.new_block());  // a loop at the start gets its hint here
    for (int i = 0; i <= std::ssize(ops_); ++i) {
      if (i == text_ || (i < text_ && starts_[i])) {
        code_.blocks.push_back({code_.labels++, kinds_[i], {}, 4 * i});
      }
      if (i < std::ssize(ops_)) code_.blocks.back().ops.push_back(ops_[i]);
      if (i < text_) code_.blocks.back().is_likely |= likely_[i];
    }
    for (Block& block : code_.blocks) {
      for (Op& op : block.ops) {
        if (is_hint(op) && hinted_word(op) != none) op.hinted = place_of(4 * hinted_word(op)).label;
      }
    }
  }

  [[nodiscard]] Place place_of(int address) const {
    if (address > end_) return {none, address};
    const Block& block =
        *std::prev(std::ranges::upper_bound(code_.blocks, address, {}, &Block::old_address));
    return {block.label, address - block.old_address};
  }
  void name_places(Op& op) const {
    if (op.target) op.target = place_of(op.target->offset);
  }

  void choose_registers() {
    bool has_interrupts = false;
    code_.keeps_float_flags = notes_ == nullptr;
    code_.has_plain_calls = notes_ != nullptr && !program_.signature.has_raw_code;
    for (const Op& op : ops_) {
      op.each_read([&](int operand) { code_.named.set(op.operands[operand]); });
      if (op.written() != none) code_.named.set(op.written());
      has_interrupts |= op.has(isa::effect::enables_interrupts);
      code_.keeps_float_flags |= op.is(spu::fscrrd);
    }
    const Registers& reserved = notes_ != nullptr ? notes_->reserved : code_.named;
    code_.kept = notes_ != nullptr ? reserved | notes_->results : reserved;
    // A handler may come between any two instructions. The ABI has the first three registers.
    if (!has_interrupts) code_.scratch = ~reserved >> 3 << 3;
  }

  const object::Program& program_;
  const Notes* notes_;
  const int text_;  // in words
  const int end_;   // in bytes
  // By word
  Ops ops_;
  std::vector<Kind> kinds_;
  std::vector<bool> starts_;
  std::vector<bool> likely_;
  Code code_;
};

}  // namespace

Code lift(const object::Program& program, const Notes* notes) {
  return Lifter(program, notes).run();
}

}  // namespace synth::optimizer
