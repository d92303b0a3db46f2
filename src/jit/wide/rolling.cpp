#include "jit/wide/rolling.hpp"

#include <algorithm>
#include <tuple>

#include "jit/present.hpp"

namespace synth::jit::wide {
namespace {

constexpr s64 most_copies = 32;

class Roller {
 public:
  Roller(LoopBody& body, const machine::State& state, Dependences& dependences)
      : body_(body), present_(body.function, state), dependences_(dependences) {}

  void run() {
    if (!find_factor() || !cut_chains() || !match_stores() || !match_effects()) return;
    for (const auto& [slot, ends] : chains_) {
      for (int copy = 1; copy < rolling_.factor; ++copy) {
        if (!matches(ends[0], ends[copy], copy)) return;
      }
    }
    note_loads();
    for (Carried& carried : dependences_.carried) carried.next = chains_.at(carried.slot)[0];
    dependences_.effects = first_effects_;
    dependences_.rolling = rolling_;
  }

 private:
  using Step = LoopBody::Step;

  s64 pace(int step) { return body_.inductions.step(body_.steps[step].access.address).value(); }
  [[nodiscard]] u64 size(int step) const { return u64{1} << body_.steps[step].access.log_size; }
  u64 address(int step) {
    return present_.value(body_.steps[step].access.address).value().lanes<u64>()[0];
  }

  bool find_factor() {
    std::set<s64> factors;
    for (int step = 0; step < std::ssize(body_.steps); ++step) {
      if (pace(step) != 0) factors.insert(pace(step) / static_cast<s64>(size(step)));
    }
    if (factors.size() != 1 || *factors.begin() < 2 || *factors.begin() > most_copies) return false;
    rolling_.factor = static_cast<int>(*factors.begin());
    return true;
  }

  /// Each copy has an equal share of the values on the way from a carried register to itself.
  bool cut_chains() {
    for (const Carried& carried : dependences_.carried) {
      std::set<Ref> links;
      for (std::vector<Ref> pending{carried.next}; !pending.empty();) {
        const Ref ref = pending.back();
        pending.pop_back();
        if (ref != none && ref != carried.first && dependences_.depends(ref, carried) &&
            links.insert(ref).second)
          std::ranges::copy(body_[ref].args, std::back_inserter(pending));
      }
      const std::size_t share = links.size() / rolling_.factor;
      if (share == 0 || links.size() % rolling_.factor != 0) return false;
      std::size_t count = 0;
      for (const Ref ref : links) {
        if (++count % share == 0) chains_[carried.slot].push_back(ref);
      }
    }
    return true;
  }

  bool follows(int first, int other, int copy) {
    return size(first) == size(other) && pace(first) == pace(other) &&
           address(other) - address(first) == copy * size(first);
  }

  /// Groups `items` with their counterparts in each copy, and gives nothing if one is left over.
  std::optional<std::vector<std::vector<int>>> group(std::vector<int> items, auto correspond) {
    std::vector<std::vector<int>> groups;
    while (!items.empty()) {
      std::vector<int>& own = groups.emplace_back(1, items.front());
      items.erase(items.begin());
      for (int copy = 1; copy < rolling_.factor; ++copy) {
        const auto found =
            std::ranges::find_if(items, [&](int item) { return correspond(own[0], item, copy); });
        if (found == items.end()) return std::nullopt;
        own.push_back(*found);
        items.erase(found);
      }
    }
    return groups;
  }

  bool match_stores() {
    std::vector<int> stores;
    for (int step = 0; step < std::ssize(body_.steps); ++step) {
      if (pace(step) == 0) rolling_.steps.insert(step);
      if (pace(step) != 0 && body_.steps[step].access.write) stores.push_back(step);
    }
    std::ranges::sort(stores, {}, [&](int step) { return address(step); });
    const auto groups = group(stores, [&](int first, int other, int copy) {
      const Step& a = body_.steps[first];
      const Step& b = body_.steps[other];
      return follows(first, other, copy) && matches(a.value, b.value, copy) &&
             matches(a.condition, b.condition, copy);
    });
    if (!groups) return false;
    first_stores_.assign(rolling_.factor, static_cast<int>(body_.steps.size()));
    for (const std::vector<int>& own : *groups) {
      for (int copy = 0; copy < rolling_.factor; ++copy) {
        first_stores_[copy] = std::min(first_stores_[copy], own[copy]);
        note_distance(own[0], own[copy], copy);
      }
    }
    return true;
  }

  bool match_effects() {
    const auto groups =
        group(dependences_.effects, [&](Ref a, Ref b, int copy) { return matches(a, b, copy); });
    if (!groups) return false;
    for (const std::vector<Ref>& own : *groups) first_effects_.push_back(own[0]);
    return true;
  }

  void note_distance(int first, int other, int copy) {
    rolling_.steps.insert(first);
    if (copy != 0) rolling_.distances.push_back({first, other, copy * size(first)});
  }

  void note_loads() {
    for (const auto& [first, other, copy] : loads_) {
      note_distance(first, other, copy);
      rolling_.loads_first &= first < first_stores_[0] && other < first_stores_[copy];
    }
  }

  /// Whether `b` is in that copy what `a` is in the first.
  bool matches(Ref a, Ref b, int copy) {
    if (a == none || b == none || body_.inductions.invariant(a)) return a == b;
    if (const auto known = known_.find({a, b, copy}); known != known_.end()) return known->second;
    const bool found = compare(a, b, copy);
    return known_[{a, b, copy}] = found;
  }

  bool compare(Ref a, Ref b, int copy) {
    const Instr& x = body_[a];
    const Instr& y = body_[b];
    if (x.form == Form::get && chains_.contains(x.number)) return b == chains_[x.number][copy - 1];
    if (const auto counter = as_counter(a)) {
      const auto other = as_counter(b);
      const auto step =
          static_cast<s64>(body_[body_.inductions.increment(counter->first)].scalar());
      return other && other->first == counter->first && step % rolling_.factor == 0 &&
             other->second - counter->second == static_cast<u64>(step / rolling_.factor) * copy;
    }
    if (x.form != y.form || x.op != y.op || x.lane != y.lane || x.vector != y.vector ||
        x.form == Form::get || (x.number != y.number && x.form != Form::repair))
      return false;
    if (x.form == Form::load)
      return compare_loads(dependences_.step_of(a), dependences_.step_of(b), copy);
    const auto condition = [&](Ref ref) {
      return body_.conditions.contains(ref) ? body_.conditions.at(ref) : none;
    };
    return matches(x.args[0], y.args[0], copy) && matches(x.args[1], y.args[1], copy) &&
           matches(x.args[2], y.args[2], copy) && matches(condition(a), condition(b), copy);
  }

  bool compare_loads(int first, int other, int copy) {
    const int source = dependences_.forwarded[first];
    const int other_source = dependences_.forwarded[other];
    if (source >= 0 || other_source >= 0) {
      return source >= 0 && other_source >= 0 &&
             matches(body_.steps[source].value, body_.steps[other_source].value, copy);
    }
    if (pace(first) == 0)
      return body_.steps[first].access.address == body_.steps[other].access.address;
    if (!follows(first, other, copy)) return false;
    loads_.insert({first, other, copy});
    return true;
  }

  /// A scalar register with an increment, and a constant that is added to it.
  std::optional<std::pair<Slot, u64>> as_counter(Ref ref) {
    const Instr& instr = body_[ref];
    const bool adds = instr.is(Op::add) && body_[instr.args[1]].form == Form::constant;
    const Instr& root = adds ? body_[instr.args[0]] : instr;
    if (root.form != Form::get || root.vector || body_.inductions.increment(root.number) == none)
      return std::nullopt;
    return std::pair(root.number, adds ? body_[instr.args[1]].scalar() : 0);
  }

  LoopBody& body_;
  Present present_;
  Dependences& dependences_;
  Rolling rolling_;
  std::map<Slot, std::vector<Ref>> chains_;  // a carried register's value after each copy
  std::vector<Ref> first_effects_;
  std::vector<int> first_stores_;  // by copy
  std::set<std::tuple<int, int, int>> loads_;
  std::map<std::tuple<Ref, Ref, int>, bool> known_;
};

}  // namespace

void roll(LoopBody& body, const machine::State& state, Dependences& dependences) {
  Roller(body, state, dependences).run();
}

}  // namespace synth::jit::wide
