#include "jit/jit.hpp"

#include <algorithm>

#include "jit/host.hpp"
#include "jit/speculation.hpp"
#include "jit/translate.hpp"
#include "jit/wide/widen.hpp"
#include "machine/ppe.hpp"

namespace synth::jit {
namespace {

namespace fpscr = semantics::fpscr;

Mode mode_of(const machine::Core& core) {
  if (core.isa == Isa::spu)
    return {false, (core.state.fpscr.words[0] & semantics::spu_rounding_modes) != 0};
  return {core.state[machine::slot::non_java] != 0,
          (core.state.fpscr.words[0] & (fpscr::enables | fpscr::RN)) != 0};
}

bool is_scalar_float(u32 word) {
  const isa::Row* row = isa::decode(Isa::ppc, word);
  return row != nullptr &&
         (row->unit == isa::Unit::floating_point || row->unit == isa::Unit::float_divide);
}

}  // namespace

bool available() { return host::available(); }

Jit::Jit(Isa isa, u64 base, std::span<const u32> words)
    : isa_(isa),
      base_(base),
      words_(words),
      has_scalar_floats_(isa == Isa::ppc && std::ranges::any_of(words, is_scalar_float)) {}

const void* Jit::compile(const machine::Core& core, int rung) {
  const std::lock_guard lock(mutex_);
  Mode mode = mode_of(core);
  mode.has_scalar_floats = has_scalar_floats_;
  mode.has_arrays = core.memory.region_count() > 1;
  const u64 stack = core.state[machine::slot::gpr(1)];
  mode.has_stack = stack % 8 == 0 && stack - core.memory.low().base() < core.memory.low().size();
  std::vector<Entry>& table = tables_.at(mode.index());
  if (table.empty()) {
    table = std::vector<Entry>(words_.size());
    translated_.resize(words_.size());
    published_[mode.index()].store(table.data(), std::memory_order_release);
  }
  const u64 pc = core.state.pc;
  Entry& first = table[(pc - base_) / 4];
  Entry& entry = rung < 0 ? first : ladders_[&first][rung];
  if (const void* code = entry.load()) return code;

  const auto loop = LoopBody::find({isa_, base_, words_}, mode, pc);
  const Text text = loop ? loop->text() : Text{isa_, base_, words_};
  const host::Links links{table.data(), base_, words_.size_bytes(),
                          loop ? ladders_[&first].data() : nullptr};
  const Region region(text, mode, pc);
  for (const Region::Node& node : region.nodes) {
    std::fill_n(translated_.begin() + static_cast<s64>(node.address - base_) / 4, node.length,
                true);
  }
  std::optional<Executable> code;
  if (loop && rung != ladder::narrow) {
    if (auto wide = widen(text, mode, core, std::max(rung, 0), host::vector_size()))
      code = host::compile(std::move(*wide), links);
    if (auto unchecked = code ? std::nullopt : speculate(text, mode))
      code = host::compile(std::move(*unchecked), links);
  }
  if (!code && loop) {
    const OwnLoop own{*loop, core.state, rung == ladder::narrow};
    code = host::compile(translate(text, mode, region, &own), links);
  }
  if (!code) code = host::compile(translate(text, mode, region, nullptr), links);
  regions_.emplace_back(&entry, std::move(code.value()));
  entry.store(regions_.back().second.start(), std::memory_order_release);
  return regions_.back().second.start();
}

bool Jit::run(machine::Core& core) {
  const Entry* table = published_[mode_of(core).index()].load(std::memory_order_acquire);
  const void* code = table != nullptr
                         ? table[(core.state.pc - base_) / 4].load(std::memory_order_acquire)
                         : nullptr;
  for (int rung = -1;; code = nullptr) {
    const host::Return result =
        host::run(code != nullptr ? code : compile(core, rung), core.state, isa_);
    if (isa_ == Isa::ppc) {
      if (result.inexact && has_scalar_floats_) fpscr::raise(core.state, fpscr::XX);
      if (core.is_watched || core.state.pc != machine::Ppe::return_address)
        semantics::settle_fpscr(core.state);
    }
    rung = result.rung;
    if (rung < 0) return result.interpret;
  }
}

void Jit::forget(u64 address) {
  const u64 index = (address - base_) / 4;
  const bool is_first_float =
      isa_ == Isa::ppc && !has_scalar_floats_ && is_scalar_float(words_[index]);
  has_scalar_floats_ |= is_first_float;
  if (translated_.empty() || (!translated_[index] && !is_first_float)) return;
  for (const auto& [entry, code] : regions_) entry->store(nullptr);
  regions_.clear();
  translated_.assign(translated_.size(), false);
}

}  // namespace synth::jit
