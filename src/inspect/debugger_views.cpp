// What the Debugger shows.
#include <fmt/core.h>

#include <algorithm>

#include "inspect/session.hpp"
#include "inspect/text.hpp"
#include "runtime/registers.hpp"

namespace synth {
namespace {

/// r2 comes before r10, and the registers with numbers before the others.
auto order_of(const std::string& name) {
  const bool is_numbered = name.size() > 1 && name[1] >= '0' && name[1] <= '9';
  return std::tuple(!is_numbered, name[0] != 'r', name[0], name.size(), name);
}

RegisterValue value_of(const inspect::Session::Traced& traced) {
  switch (traced.written->kind) {
    case isa::Kind::gpr: return traced.value.lanes<u64>()[0];
    case isa::Kind::fpr: return traced.value.lanes<f64>()[0];
    default: return traced.value.lanes<u32>();
  }
}

}  // namespace

std::string Debugger::show_registers(const std::vector<std::string>& names,
                                     std::optional<DType> lanes) const {
  std::vector<std::string> shown = names;
  if (names.empty()) {
    for (const auto& [name, value] : read_registers()) {
      const auto zero = std::visit([](auto own) { return RegisterValue(decltype(own){}); }, value);
      if (!runtime::have_same_bits(value, zero) ||
          !runtime::have_same_bits(session_->remembered(name), zero))
        shown.push_back(name);
    }
    std::ranges::sort(shown, {}, order_of);
  }
  std::string text;
  for (const std::string& name : shown) {
    const RegisterValue value = runtime::read_register(session_->worker().core, name);
    const RegisterValue before = session_->remembered(name);
    text += fmt::format("{:<6}{}\n", name, inspect::format_register(value, lanes, &before));
  }
  return text;
}

std::string Debugger::show_memory(u64 address, std::size_t count,
                                  std::optional<DType> dtype) const {
  std::string text;
  u64 offset = 0;
  for (const Scalar value : read_memory(address, dtype.value_or(DType::uint32), count)) {
    if (offset % 16 == 0)
      text += fmt::format("{}0x{:x}:", offset > 0 ? "\n" : "", address + offset);
    text += " " + inspect::format_lane(value, !dtype);
    offset += size_of(value.dtype);
  }
  return text.empty() ? text : text + "\n";
}

std::string Debugger::show_code(int count) const {
  const inspect::Worker& worker = session_->worker();
  const machine::Storage& code = worker.core.code();
  const runtime::Member& member = *worker.task.member;
  if (count < 0) throw ValueError(fmt::format("the count is {}, which is negative", count));
  std::string text;
  const u64 first = pc() - std::min<u64>(pc() - code.base(), u64{4} * (count / 2));
  const u64 end = first + u64{4} * count;
  std::map<u64, std::string> labels;
  for (const auto& [name, address] : member.program->symbols) {
    if (const u64 at = member.loaded_at(address); at >= first && at < end)
      labels[at] += inspect::printable(name) + ":\n";
  }
  for (u64 at = first; at < end && code.contains(at); at += 4) {
    if (const auto label = labels.find(at); label != labels.end()) text += label->second;
    text += fmt::format("{} {:>8x}  {}\n", at == pc() ? "=>" : "  ", at,
                        inspect::describe_word(worker.core.isa, at, code.word(at)));
  }
  return text;
}

std::string Debugger::show_trace(std::size_t count) const {
  const auto& trace = session_->histories[session_->selected].trace;
  std::string text;
  for (std::size_t i = trace.size() - std::min(count, trace.size()); i < trace.size(); ++i) {
    const inspect::Session::Traced& each = trace[i];
    const std::string instruction =
        inspect::describe_word(session_->worker().core.isa, each.address, each.word);
    text += fmt::format(
        "{:>10} {:>8x}  {}\n", each.cycle, each.address,
        each.written == nullptr
            ? instruction
            : fmt::format("{:<28}{}", instruction, inspect::format_register(value_of(each))));
  }
  return text;
}

}  // namespace synth
