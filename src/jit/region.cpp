#include "jit/region.hpp"

#include <algorithm>
#include <map>
#include <optional>

namespace synth::jit {
namespace {

constexpr std::size_t max_length(Isa isa) { return isa == Isa::spu ? 700 : 2000; }

using Node = Region::Node;

struct Scanned {
  std::optional<u64> target;
  bool falls_through = true;
  bool ends_node = false;
  bool starts_node = false;
  bool goes_away = false;
  SlotSet reads;
  SlotSet writes;
  FloatUse float_use;
  int node = -1;
};

/// Learns what an instruction touches and where it can go, by translating it on its own.
Scanned scan(IrMachine& m, const Text& text, u64 address) {
  m.values.fill(none);
  m.reads.reset();
  m.writes.reset();
  m.float_use = {};
  const auto outcome = m.translate(address, text.at(address));
  m.flush();
  Scanned scanned{.falls_through = !outcome.interpret,
                  .ends_node = outcome.interpret,
                  .reads = m.reads,
                  .writes = m.writes,
                  .float_use = m.float_use};
  if (outcome.target == none) return scanned;
  const Builder& b = m.builder();
  scanned.ends_node = true;
  scanned.falls_through = !b.is_constant(outcome.taken);
  // A callee gets a region of its own, which all its callers share.
  const bool is_call = m.is(isa::effect::links) || (text.isa == Isa::spu && m.writes.any());
  const bool is_return =
      m.reads[text.isa == Isa::spu ? slot_of(machine::slot::spu(0)) : slot_of(machine::slot::lr)];
  scanned.goes_away = is_call || (!b.is_constant(outcome.target) && !is_return);
  if (b.is_constant(outcome.target) && !is_call) scanned.target = b[outcome.target].scalar();
  return scanned;
}

/// A long block that repeats has translations of its own, and is worth leaving the region for.
void drop_long_loops(std::map<u64, Scanned>& code, u64 entry) {
  constexpr u64 long_loop = 4 * 40;
  for (auto first = code.begin(), last = first; last != code.end();) {
    const u64 end = last->first;
    const bool ends_node = last->second.ends_node;
    const u64 head = last->second.target.value_or(end);
    ++last;
    if (head >= first->first && head + long_loop <= end && (entry < head || entry > end))
      code.erase(code.lower_bound(head), last);
    if (ends_node) first = last;
  }
}

std::map<u64, Scanned> explore(const Text& text, Mode mode, u64 entry) {
  Function scratch;
  Builder builder(scratch);
  builder.add_block(1);
  IrMachine m(builder, text.isa, mode);
  std::map<u64, Scanned> code;
  std::vector<u64> starts{entry};
  for (std::size_t i = 0; i < starts.size(); ++i) {
    for (u64 at = starts[i];
         text.contains(at) && !code.contains(at) && code.size() < max_length(text.isa); at += 4) {
      const Scanned& scanned = code[at] = scan(m, text, at);
      if (scanned.target) starts.push_back(*scanned.target);
      if (!scanned.falls_through) break;
    }
  }
  for (const u64 start : starts) {
    if (const auto it = code.find(start); it != code.end()) it->second.starts_node = true;
  }
  if (text.isa == Isa::spu) drop_long_loops(code, entry);
  return code;
}

bool leads_back(const std::map<u64, Scanned>& code, u64 entry) {
  return std::ranges::any_of(code, [&](const auto& each) {
    return each.second.target == entry || (each.first + 4 == entry && each.second.falls_through);
  });
}

/// Adds the node at `address`, after all those first reached from it.
void add_in_postorder(std::map<u64, Scanned>& code, u64 address, std::vector<Node>& nodes) {
  auto last = code.find(address);
  if (last == code.end() || last->second.node != -1) return;
  Scanned& first = last->second;
  first.node = -2;
  Node node;
  node.address = address;
  for (;; ++last) {
    node.length += 1;
    node.reads |= last->second.reads & ~node.writes;
    node.writes |= last->second.writes;
    const auto after = std::next(last);
    if (last->second.ends_node || after == code.end() || after->first != last->first + 4 ||
        after->second.starts_node)
      break;
  }
  if (const auto& target = last->second.target) add_in_postorder(code, *target, nodes);
  if (last->second.falls_through) add_in_postorder(code, last->first + 4, nodes);
  first.node = static_cast<int>(nodes.size());
  nodes.push_back(std::move(node));
}

/// The nodes that lead back to `head` without passing it. Empty if the loop has a second entry.
std::vector<int> loop_body(const std::vector<Node>& nodes, int head) {
  std::vector<int> body{head};
  std::vector<bool> seen(nodes.size());
  seen[head] = true;
  for (std::size_t i = 0; i < body.size(); ++i) {
    for (const int from : nodes[body[i]].predecessors) {
      if (from < head && i > 0) return {};
      if (from < head || seen[from]) continue;
      seen[from] = true;
      body.push_back(from);
    }
  }
  return body;
}

/// Whether it is likely to be part of a larger loop through a switch or a call, and soon left.
bool leaks(const std::vector<Node>& nodes, const std::vector<int>& body) {
  return std::ranges::any_of(body, [&](int n) {
    const auto goes_away = [&](int to) { return to >= 0 && nodes[to].goes_away; };
    const Node& node = nodes[n];
    return node.taken != body[0] && node.next != body[0] &&
           (goes_away(node.taken) || goes_away(node.next));
  });
}

void find_loops(std::vector<Node>& nodes) {
  for (int head = static_cast<int>(nodes.size()) - 1; head >= 0; --head) {
    Node& loop = nodes[head];
    loop.is_head = std::ranges::any_of(loop.predecessors, [&](int from) { return from >= head; });
    if (!loop.is_head) continue;
    const std::vector<int> body = loop_body(nodes, head);
    if (body.empty()) {
      loop.loop_writes.set();
      for (const Node& node : nodes) loop.loop_length += node.length;
    }
    const bool innermost = !leaks(nodes, body) && std::ranges::none_of(body, [&](int n) {
      return n != head && nodes[n].is_head;
    });
    for (const int n : body) {
      nodes[n].depth += 1;
      if (innermost) nodes[n].loop = head;
      loop.loop_length += nodes[n].length;
      loop.loop_reads |= nodes[n].reads;
      loop.loop_writes |= nodes[n].writes;
    }
    loop.loop_writes.set(slot_of(machine::slot::budget));
  }
}

std::vector<Node> make_nodes(std::map<u64, Scanned> code, u64 entry) {
  std::vector<Node> nodes;
  add_in_postorder(code, entry, nodes);
  std::ranges::reverse(nodes);
  const int count = static_cast<int>(nodes.size());
  const auto node_at = [&](u64 address) {
    const auto it = code.find(address);
    return it == code.end() ? -1 : count - 1 - it->second.node;
  };
  for (int n = 0; n < count; ++n) {
    Node& node = nodes[n];
    const Scanned& last = code.at(node.end() - 4);
    node.goes_away = last.goes_away;
    if (last.target) node.taken = node_at(*last.target);
    if (last.falls_through) node.next = node_at(node.end());
    for (const int to : {node.taken, node.next}) {
      if (to >= 0) nodes[to].predecessors.push_back(n);
    }
  }
  find_loops(nodes);
  return nodes;
}

/// SPU code is entered at many places, and each region would repeat all that follows. An innermost
/// loop stays whole.
void drop_distant_nodes(std::map<u64, Scanned>& code, const std::vector<Node>& nodes) {
  constexpr int enough = 100;
  int kept = 0;
  for (int length = 0; kept < std::ssize(nodes) && length < enough; ++kept)
    length += nodes[kept].length;
  for (const Node& node : std::span(nodes).subspan(kept)) {
    if (node.loop < 0 || node.loop >= kept)
      code.erase(code.lower_bound(node.address), code.lower_bound(node.end()));
  }
}

}  // namespace

Region::Region(const Text& text, Mode mode, u64 entry) {
  auto code = explore(text, mode, entry);
  // An entry in the middle of a loop would hide its structure. Its own head gets a region instead.
  if (code.begin()->first < entry && leads_back(code, entry))
    code = explore({text.isa, entry, text.words.subspan((entry - text.base) / 4)}, mode, entry);
  if (text.isa == Isa::spu) drop_distant_nodes(code, make_nodes(code, entry));
  for (const auto& [address, scanned] : code) {
    float_use.vmx |= scanned.float_use.vmx;
    float_use.spu_single |= scanned.float_use.spu_single;
    float_use.spu_double |= scanned.float_use.spu_double;
  }
  nodes = make_nodes(std::move(code), entry);
  for (const Node& node : nodes) length += node.length;
}

IrMachine::Outcome translate_node(IrMachine& m, const Text& text, const Node& node) {
  IrMachine::Outcome outcome;
  for (u64 i = 0; i < static_cast<u64>(node.length); ++i) {
    outcome = m.translate(node.address + 4 * i, text.at(node.address + 4 * i));
  }
  return outcome;
}

}  // namespace synth::jit
