// Finds live ranges, merges the ends of moves where they do not overlap, and hands out registers
// to the busiest ranges first. A range keeps one place for its whole life.
#include "regalloc/allocator.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <memory_resource>
#include <numeric>

namespace synth::regalloc {

/// Disjoint half-open intervals of positions.
class Range {
 public:
  explicit Range(std::pmr::memory_resource* arena) : ends_(arena) {}

  /// The interval must not overlap the range.
  void add(int begin, int end) { ends_.emplace_hint(ends_.end(), begin, end); }
  void add(const Range& other) { ends_.insert(other.ends_.begin(), other.ends_.end()); }
  [[nodiscard]] std::size_t pieces() const { return ends_.size(); }
  [[nodiscard]] int begin() const { return ends_.begin()->first; }
  [[nodiscard]] int end() const { return ends_.rbegin()->second; }

  [[nodiscard]] int length() const {
    int total = 0;
    for (const auto& [begin, end] : ends_) total += end - begin;
    return total;
  }

  [[nodiscard]] bool overlaps(const Range& other) const {
    if (pieces() < other.pieces()) return other.overlaps(*this);
    return std::ranges::any_of(other.ends_, [&](const auto& piece) {
      const auto after = ends_.lower_bound(piece.second);
      return after != ends_.begin() && std::prev(after)->second > piece.first;
    });
  }

 private:
  std::pmr::map<int, int> ends_;
};

class Solver {
 public:
  explicit Solver(const Problem& problem) : problem_(problem) {
    groups_.reserve(problem.variables_.size());
    for (const Variable& variable : problem.variables_) {
      groups_.push_back({variable, Range(&arena_), static_cast<int>(groups_.size())});
    }
  }

  Solution solve(std::span<const std::vector<int>> banks) {
    find_live_ranges();
    merge_moves();
    Solution solution;
    assign_slots(assign_registers(banks, solution), solution);
    solution.locations.reserve(groups_.size());
    for (std::size_t v = 0; v < groups_.size(); ++v) {
      solution.locations.push_back(groups_[leader(static_cast<int>(v))].location);
    }
    return solution;
  }

 private:
  using Mention = Problem::Mention;

  /// Variables that share one location.
  struct Group {
    Variable variable;
    Range range;
    int leader;
    float weight = 0;
    int liked = -1;  // a group across a move that could not be merged
    Location location{};
  };

  int leader(int variable) {
    while (groups_[variable].leader != variable) {
      variable = groups_[variable].leader = groups_[groups_[variable].leader].leader;
    }
    return variable;
  }

  [[nodiscard]] int block_end(int block) const {
    const auto next = static_cast<std::size_t>(block) + 1;
    return next < problem_.blocks_.size() ? problem_.blocks_[next].begin : problem_.position_ + 2;
  }

  void find_live_ranges() {
    const std::size_t blocks = problem_.blocks_.size();
    predecessors_.resize(blocks);
    for (const auto& [from, to] : problem_.edges_) predecessors_[to].push_back(from);
    for (auto* marks : {&defined_, &mentioned_, &live_in_, &live_out_}) marks->assign(blocks, -1);

    // A counting sort by variable, which keeps the order of the steps.
    std::vector<std::size_t> ends(groups_.size() + 1);
    for (const Mention& mention : problem_.mentions_) ++ends[mention.variable + 1];
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    std::vector<Mention> mentions(problem_.mentions_.size());
    for (const Mention& mention : problem_.mentions_) mentions[ends[mention.variable]++] = mention;
    for (std::size_t variable = 0, first = 0; variable < groups_.size(); first = ends[variable++]) {
      const std::span own(mentions.data() + first, ends[variable] - first);
      if (own.empty()) continue;
      if (!std::ranges::is_sorted(own, {}, &Mention::position))
        std::ranges::sort(own, {}, &Mention::position);
      spread_liveness(own);
      trace_range(own);
      join_pieces(groups_[variable].range);
    }
  }

  void add_blocks(int first, int last) {
    const int begin = problem_.blocks_[first].begin;
    if (pieces_.empty() || pieces_.back().first != block_end(last))
      return pieces_.push_back({begin, block_end(last)});
    pieces_.back().first = begin;
  }

  void join_pieces(Range& range) {
    std::ranges::sort(pieces_);
    for (auto piece = pieces_.begin(); piece != pieces_.end();) {
      auto [begin, end] = *piece;
      for (; piece != pieces_.end() && piece->first <= end; ++piece)
        end = std::max(end, piece->second);
      range.add(begin, end);
    }
    pieces_.clear();
  }

  /// Walks backwards from each use to the definitions, marking blocks with the variable's number.
  void spread_liveness(std::span<const Mention> mentions) {
    const int variable = mentions.front().variable;
    for (const Mention& mention : mentions) {
      const bool defines = mention.position % 2 != 0;
      if (!defines && mentioned_[mention.block] != variable) {
        live_in_[mention.block] = variable;
        pending_.push_back(mention.block);
      }
      mentioned_[mention.block] = variable;
      if (defines) defined_[mention.block] = variable;
    }
    while (!pending_.empty()) {
      const int block = pending_.back();
      pending_.pop_back();
      for (auto [call, end] = problem_.calls_.equal_range(block); call != end; ++call)
        add_blocks(call->second.first, call->second.second);
      for (const int from : predecessors_[block]) {
        live_out_[from] = variable;
        if (defined_[from] == variable || live_in_[from] == variable) continue;
        live_in_[from] = variable;
        pending_.push_back(from);
        if (mentioned_[from] != variable) add_blocks(from, from);
      }
    }
  }

  /// Adds the pieces in the blocks that mention the variable.
  void trace_range(std::span<const Mention> mentions) {
    Group& group = groups_[mentions.front().variable];
    int begin = 0;
    for (std::size_t i = 0; i < mentions.size(); ++i) {
      const Mention& mention = mentions[i];
      group.weight += mention.weight;
      if (mention.position % 2 != 0) {
        begin = mention.position;
      } else if (i == 0 || mentions[i - 1].block != mention.block) {
        begin = problem_.blocks_[mention.block].begin;
      }
      const bool last = i + 1 == mentions.size() || mentions[i + 1].block != mention.block;
      if (last && live_out_[mention.block] == mention.variable) {
        pieces_.emplace_back(begin, block_end(mention.block));
      } else if (last || mentions[i + 1].position % 2 != 0) {
        pieces_.emplace_back(begin, mention.position + 1);
      }
    }
  }

  void merge_moves() {
    std::vector<Problem::Move> moves = problem_.moves_;
    std::ranges::stable_sort(moves, std::greater{}, &Problem::Move::weight);
    for (const auto& move : moves) {
      Group* big = &groups_[leader(move.first)];
      Group* small = &groups_[leader(move.second)];
      if (big == small) continue;
      if (big->range.pieces() < small->range.pieces()) std::swap(big, small);
      const auto flexible = [](const Group* g) {
        return g->variable.fixed < 0 && g->variable.spillable;
      };
      if (flexible(big) && flexible(small) && !big->range.overlaps(small->range)) {
        big->range.add(small->range);
        big->weight += small->weight;
        big->liked = std::max(big->liked, small->liked);
        small->leader = big->leader;
      } else {
        if (big->liked < 0) big->liked = small->leader;
        if (small->liked < 0) small->liked = big->leader;
      }
    }
  }

  /// Returns the groups left without a register.
  std::vector<Group*> assign_registers(std::span<const std::vector<int>> banks,
                                       Solution& solution) {
    std::vector<std::pair<float, Group*>> order;
    for (Group& group : groups_) {
      if (&groups_[group.leader] != &group || group.range.pieces() == 0) continue;
      float priority = group.weight / static_cast<float>(group.range.length() + 50);
      if (!group.variable.spillable) priority = std::numeric_limits<float>::max();
      if (group.variable.fixed >= 0) priority = std::numeric_limits<float>::infinity();
      order.emplace_back(-priority, &group);
    }
    std::ranges::sort(order);

    std::map<std::pair<int, int>, Range> taken;
    std::vector<Group*> spilled;
    for (const auto& entry : order) {
      Group& group = *entry.second;
      const int bank = group.variable.bank;
      const auto users = [&](int reg) -> Range& {
        return taken.try_emplace({bank, reg}, &arena_).first->second;
      };
      const auto is_free = [&](int reg) { return !users(reg).overlaps(group.range); };
      const std::vector<int>& choices = banks[bank];
      int reg = group.variable.fixed;
      if (reg < 0 && group.liked >= 0) {
        const int liked = groups_[leader(group.liked)].location.reg;
        if (std::ranges::find(choices, liked) != choices.end() && is_free(liked)) reg = liked;
      }
      if (reg < 0) {
        if (auto it = std::ranges::find_if(choices, is_free); it != choices.end()) reg = *it;
      }
      if (reg >= 0) {
        users(reg).add(group.range);
        group.location.reg = reg;
      } else {
        solution.failed |= !group.variable.spillable;
        spilled.push_back(&group);
      }
    }
    return spilled;
  }

  static void assign_slots(std::vector<Group*> spilled, Solution& solution) {
    std::ranges::stable_sort(spilled, {}, [](const Group* group) { return group->range.begin(); });
    std::multimap<int, int> slot_free_from;
    for (Group* group : spilled) {
      const auto oldest = slot_free_from.begin();
      if (oldest != slot_free_from.end() && oldest->first <= group->range.begin()) {
        group->location.slot = oldest->second;
        slot_free_from.erase(oldest);
      } else {
        group->location.slot = solution.slots++;
      }
      slot_free_from.emplace(group->range.end(), group->location.slot);
    }
  }

  const Problem& problem_;
  std::pmr::monotonic_buffer_resource arena_;
  std::vector<Group> groups_;
  std::vector<std::vector<int>> predecessors_;
  // Per block, the last variable for which the property held.
  std::vector<int> defined_, mentioned_, live_in_, live_out_;
  std::vector<int> pending_;
  std::vector<std::pair<int, int>> pieces_;  // of the current variable
};

int Problem::add_variable(Variable variable) {
  variables_.push_back(variable);
  return static_cast<int>(variables_.size()) - 1;
}

int Problem::begin_block(float weight) {
  next_step();
  blocks_.push_back({position_, weight});
  return static_cast<int>(blocks_.size()) - 1;
}

void Problem::use(int variable, float share) {
  const int block = static_cast<int>(blocks_.size()) - 1;
  mentions_.push_back({variable, position_, block, blocks_.back().weight * share});
}

void Problem::define(int variable, float share) {
  const int block = static_cast<int>(blocks_.size()) - 1;
  mentions_.push_back({variable, position_ + 1, block, blocks_.back().weight * share});
}

void Problem::prefer_same(int first, int second) {
  moves_.push_back({first, second, blocks_.back().weight});
}

Solution Problem::solve(std::span<const std::vector<int>> banks) const {
  return Solver(*this).solve(banks);
}

}  // namespace synth::regalloc
