// From statements to actions. A value or a variable that passes between actions becomes an array,
// unless it can be made again.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "transform/polyhedral/forms.hpp"
#include "transform/references.hpp"
#include "transform/values.hpp"

namespace synth::transform::polyhedral {
namespace {

using Source = Forms::Source;

constexpr std::size_t most_actions = 32, most_loops = 6, most_uses = 256;

/// The variable that a statement reads or assigns, or none.
VariableId variable_of(const Tree& tree, const Statement& statement) {
  if (const auto* assign = std::get_if<Assign>(&statement.what)) return assign->variable;
  const auto* define = std::get_if<Define>(&statement.what);
  return define != nullptr && tree[define->value].op == Op::read
             ? static_cast<VariableId>(tree[define->value].number)
             : none;
}

class Raiser {
 public:
  Raiser(const Tree& tree, std::span<const Statement* const> loops)
      : tree_(tree), loops_(loops), nest_{loops[0]->where}, forms_(tree, loops, nest_) {}

  Nest run() {
    each_statement([&](const Statement& statement) { check(statement); });
    Action place{.position = {0}};
    for (const Statement* loop : loops_) add_loop(*loop, place);
    if (nest_.actions.empty()) throw Obstacle("it changes nothing");
    place_variables();
    for (Action& action : nest_.actions) {
      for (const Statement* statement : action.body) add_uses(action, *statement, false);
      if (action.uses.size() > most_uses) throw Obstacle("it has too many subscripts");
    }
    nest_.limit = (1 << 29) / forms_.weight();
    for (Action& action : nest_.actions) {
      find_needed(action);
      for (const ValueId index : action.indices)
        add_hazard(action, fmt::format("{0} > {1} or {0} < -{1}", name_of(index), nest_.limit));
    }
    return std::move(nest_);
  }

 private:
  [[noreturn]] static void refuse(const Statement& statement, std::string_view what) {
    throw Obstacle(fmt::format("line {} has {}", statement.where.line, what));
  }

  void each_statement(const auto& visit) const {
    for (const Statement* loop : loops_) tree_.walk(*loop, visit);
  }

  void check(const Statement& statement) const {
    if (const VariableId id = variable_of(tree_, statement);
        id != none && (tree_.variables[id].is_passed || tree_.variables[id].pinned != none))
      refuse(statement, "a variable in a fixed register");
    for (const ValueId id : tree_.operands(statement)) {
      if (id != none && tree_[id].type.is_vector()) refuse(statement, "a vector");
    }
    std::visit(Overloaded{[&](const Define& s) {
                            const Value& value = tree_[s.value];
                            if (value.type.is_vector()) refuse(statement, "a vector");
                            if ((value.op > Op::element && value.op <= Op::frame) ||
                                value.op == Op::native)
                              refuse(statement, "a local array, an atomic or an instruction");
                          },
                          [&](const For& s) {
                            if (tree_.loops[s.loop].parallel) refuse(statement, "a parallel loop");
                          },
                          [&](const If& s) {
                            if (s.kind != If::Kind::plain) refuse(statement, "a region");
                          },
                          [](const Assign& /*s*/) {}, [](const StoreElement& /*s*/) {},
                          [](const Check& /*s*/) {},
                          [&](const Barrier& /*s*/) { refuse(statement, "work for a team"); },
                          [&](const auto& /*s*/) {
                            refuse(statement, "a while loop, a jump, a call or a raw instruction");
                          }},
               statement.what);
    for (const ValueId id : tree_.operands(statement)) {
      if (id != none && (tree_[id].op == Op::rank || tree_[id].op == Op::workers))
        refuse(statement, "work for a team");
    }
  }

  void add_hazard(const Action& place, const std::string& condition) {
    const std::string text = fmt::format("{} and ({})", place.domain, condition);
    if (known_hazards_.insert(text).second) nest_.hazards.push_back({place.indices, text});
  }

  void add_loop(const Statement& statement, Action& place) {
    const Loop& loop = tree_.loops[std::get<For>(statement.what).loop];
    if (place.indices.size() == most_loops) refuse(statement, "a seventh loop");
    const int sign = loop.step > 0 ? 1 : -1;
    const auto first = forms_.beyond(loop.index, sign, loop.begin, 0);
    const auto last = forms_.beyond(loop.index, -sign, loop.end, 1);
    const auto begin = forms_.linear(loop.begin);
    if (!first || !last || (loop.step != sign && !begin) || std::abs(loop.step) > 1 << 20)
      refuse(statement, "a bound that is not affine");
    Action inner = place;
    inner.indices.push_back(loop.index);
    inner.steps.push_back(loop.step);
    inner.position.push_back(0);
    inner.domain += fmt::format(" and {} and {}", *first, *last);
    if (begin && loop.step != sign)
      inner.domain +=
          fmt::format(" and ({}) mod {} = 0", text_of(combined({{{loop.index, 1}}}, -1, *begin)),
                      std::abs(loop.step));
    add_block(loop.body, inner);
    ++place.position.back();
  }

  void add_branch(const If& branch, const std::string& condition, Action& place) {
    const std::string outer = place.domain;
    place.domain = fmt::format("{} and ({})", outer, condition);
    add_block(branch.body, place);
    place.domain = fmt::format("{} and not ({})", outer, condition);
    if (branch.otherwise != none) add_block(branch.otherwise, place);
    place.domain = outer;
  }

  void add_block(BlockId block, Action& place) {
    std::vector<const Statement*> run;
    for (const Statement& statement : tree_.blocks[block]) {
      const auto* branch = std::get_if<If>(&statement.what);
      const auto condition =
          branch != nullptr ? forms_.constraint(branch->condition) : std::nullopt;
      if (!condition && !std::holds_alternative<For>(statement.what)) {
        run.push_back(&statement);
        continue;
      }
      add_run(std::exchange(run, {}), place);
      condition ? add_branch(*branch, *condition, place) : add_loop(statement, place);
    }
    add_run(run, place);
  }

  /// An action ends at a store, unless something that it has changed or loaded is used later on.
  void add_run(const std::vector<const Statement*>& run, Action& place) {
    std::map<ValueId, std::size_t> value_ends;
    std::map<VariableId, std::size_t> variable_ends;
    for (std::size_t i = 0; i < run.size(); ++i) {
      tree_.walk(*run[i], [&](const Statement& each) {
        for (const ValueId id : tree_.operands(each)) value_ends[id] = i;
        variable_ends[variable_of(tree_, each)] = i;
        if (std::holds_alternative<For>(each.what))
          refuse(each, "a loop under a condition that is not affine");
        if (const auto* check = std::get_if<Check>(&each.what)) note_check(each, *check, place);
      });
    }
    Action action = place;
    std::size_t end = 0;
    bool matters = false;
    for (std::size_t i = 0; i < run.size(); ++i) {
      action.body.push_back(run[i]);
      bool stores = false;
      tree_.walk(*run[i], [&](const Statement& each) {
        const auto* define = std::get_if<Define>(&each.what);
        const bool changes = define != nullptr && forms_.source(define->value) == Source::changes;
        if (changes) end = std::max(end, value_ends[define->value]);
        if (std::holds_alternative<Assign>(each.what))
          end = std::max(end, variable_ends[variable_of(tree_, each)]);
        stores |= std::holds_alternative<StoreElement>(each.what);
        matters |= changes || stores || std::holds_alternative<Assign>(each.what);
      });
      if (!matters || (i + 1 < run.size() && (!stores || end > i))) continue;
      if (nest_.actions.size() == most_actions) throw Obstacle("it has too many statements");
      nest_.actions.push_back(std::move(action));
      ++place.position.back();
      action = place;
      matters = false;
    }
  }

  void note_check(const Statement& statement, const Check& check, const Action& place) {
    const auto index = forms_.linear(check.index);
    const auto extent = forms_.linear(check.extent);
    if (index && extent) {
      return add_hazard(place,
                        fmt::format("{0} < 0 or {0} >= {1}", text_of(*index), text_of(*extent)));
    }
    const std::string& array = tree_.messages[check.message].array;
    refuse(statement, array.empty() ? "a check that is not affine"
                                    : fmt::format("a subscript of '{}' that is not affine", array));
  }

  int add_scalar(const Action& home, DType dtype) {
    nest_.arrays.push_back({fmt::format("the scalar of line {}", home.where().line), none,
                            stored_dtype(dtype), static_cast<int>(home.indices.size()), true});
    return static_cast<int>(nest_.arrays.size()) - 1;
  }

  /// Whether every read, in the whole kernel, follows this assignment in its block.
  [[nodiscard]] bool is_private(VariableId id, const Statement& first) const {
    int reads = 0;
    const auto count = [&](const Statement& each) {
      reads += variable_of(tree_, each) == id && std::holds_alternative<Define>(each.what) ? 1 : 0;
    };
    tree_.walk(0, count);
    const int all = std::exchange(reads, 0);
    for (const std::vector<Statement>& block : tree_.blocks) {
      auto at = std::ranges::find(block, &first, [](const Statement& each) { return &each; });
      for (; at != block.end(); ++at) tree_.walk(*at, count);
    }
    return std::holds_alternative<Assign>(first.what) && reads == all;
  }

  void place_variables() {
    std::map<VariableId, const Action*> homes;
    std::set<VariableId> carried;
    for (Action& action : nest_.actions) {
      for (const Statement* statement : action.body) {
        tree_.walk(*statement, [&](const Statement& each) {
          if (const auto* define = std::get_if<Define>(&each.what))
            makers_[define->value] = &action;
          const VariableId id = variable_of(tree_, each);
          if (!forms_.is_assigned(id)) return;
          const auto [home, is_first] = homes.try_emplace(id, &action);
          if (is_first && !forms_.is_inside(tree_.variables[id].block) && !is_private(id, each))
            carried.insert(id);
          if (home->second != &action && !carried.contains(id) && !variables_.contains(id))
            variables_[id] = add_scalar(*home->second, tree_.variables[id].type.dtype);
        });
      }
    }
    Carried outer(tree_, [&](VariableId id) { return carried.contains(id); });
    each_statement([&](const Statement& each) {
      outer.note(each);
      if (const auto* define = std::get_if<Define>(&each.what)) defines_[define->value] = &each;
    });
    nest_.reductions = outer.reductions("mark its loop parallel to allow that");
  }

  static int add_use(Action& action, Use use) {
    action.uses.push_back(std::move(use));
    return static_cast<int>(action.uses.size()) - 1;
  }

  [[nodiscard]] Use scalar_use(const Action& action, int array, bool writes, bool reads) const {
    Use use{array, {}, writes, reads};
    for (int axis = 0; axis < nest_.arrays[array].rank; ++axis)
      use.subscripts.push_back({{{action.indices[axis], 1}}});
    return use;
  }

  Use element_use(const Reference& own, bool is_conditional) {
    const SpaceInfo& space = tree_.space(own.statement->space);
    const auto terms = tree_.subscripts.find({own.address, own.index});
    const auto fail = [&](const char* why) {
      throw Obstacle(
          fmt::format("{} in line {} {}", own.describe(tree_), own.statement->where.line, why));
    };
    if (space.parameter < 0 || terms == tree_.subscripts.end()) fail("is not of an argument");
    const bool is_flat = terms->second[0].axis == Subscript::flat;
    const int rank = is_flat ? 1 : tree_.signature.parameters[space.parameter].rank;
    auto array = std::ranges::find(nest_.arrays, space.parameter, &Array::parameter);
    if (array == nest_.arrays.end())
      array = nest_.arrays.insert(array, {space.name, space.parameter, own.type.dtype, rank});
    array->is_written |= own.is_store;
    Use use{static_cast<int>(array - nest_.arrays.begin()), std::vector<LinearSum>(rank),
            own.is_store, !own.is_store || is_conditional};
    for (const Subscript& term : terms->second) {
      if (term.axis == Subscript::partly_flat || array->rank != rank) fail("runs across rows");
      const auto index = forms_.linear(term.index);
      if (!index) fail("is not affine");
      LinearSum& sum = use.subscripts[std::max(term.axis, 0)];
      sum = combined(sum, term.step, index.value());
    }
    return use;
  }

  void borrow(Action& action, ValueId wanted) {
    for (std::vector<ValueId> pending{wanted}; !pending.empty();) {
      const ValueId id = pending.back();
      pending.pop_back();
      const auto maker = makers_.find(id);
      if (!defines_.contains(id) || forms_.source(id) == Source::outside ||
          (maker != makers_.end() && maker->second == &action) ||
          !action.borrowed.insert(id).second)
        continue;
      if (forms_.source(id) == Source::changes) {
        Action& home = *maker->second;
        if (!home.saves.contains(id))
          home.saves[id] =
              add_use(home, scalar_use(home, add_scalar(home, tree_[id].type.dtype), true, false));
        action.loads[id] =
            add_use(action, scalar_use(action, home.uses[home.saves[id]].array, false, true));
      } else if (const auto own = Reference::of(tree_, *defines_.at(id))) {
        action.loads[id] = add_use(action, element_use(*own, false));
      } else {
        pending.insert(pending.end(), tree_[id].args.begin(), tree_[id].args.end());
      }
    }
  }

  void add_uses(Action& action, const Statement& statement, bool is_conditional) {
    std::optional<Use> use;
    if (const auto own = Reference::of(tree_, statement)) {
      if (own->is_store) borrow(action, own->value);
      use = element_use(*own, is_conditional);
    } else if (!std::holds_alternative<Check>(statement.what)) {
      for (const ValueId id : tree_.operands(statement)) borrow(action, id);
    }
    const auto* define = std::get_if<Define>(&statement.what);
    if (const auto array = variables_.find(variable_of(tree_, statement));
        array != variables_.end())
      use =
          scalar_use(action, array->second, define == nullptr, define != nullptr || is_conditional);
    if (use)
      (define != nullptr ? action.loads[define->value] : action.stores[&statement]) =
          add_use(action, std::move(*use));
    for (const BlockId child : tree_.children(statement)) {
      for (std::size_t i = 0; child != none && i < tree_.blocks[child].size(); ++i)
        add_uses(action, tree_.blocks[child][i], true);
    }
  }

  void find_needed(Action& action) const {
    std::set<ValueId> pending;
    for (const auto& [id, use] : action.saves) pending.insert(id);
    for (const Statement* statement : action.body) {
      tree_.walk(*statement, [&](const Statement& each) {
        if (const auto* store = std::get_if<StoreElement>(&each.what)) pending.insert(store->value);
        if (std::holds_alternative<Assign>(each.what) || std::holds_alternative<If>(each.what))
          pending.insert(tree_.operands(each)[0]);
      });
    }
    while (!pending.empty()) {
      const ValueId id = pending.extract(pending.begin()).value();
      if (forms_.source(id) != Source::outside && action.needed.insert(id).second &&
          !action.loads.contains(id))
        pending.insert(tree_[id].args.begin(), tree_[id].args.end());
    }
  }

  const Tree& tree_;
  const std::span<const Statement* const> loops_;
  Nest nest_;
  Forms forms_;
  std::set<std::string> known_hazards_;
  std::map<ValueId, const Statement*> defines_;
  std::map<ValueId, Action*> makers_;
  std::map<VariableId, int> variables_;  // those that have become arrays
};

}  // namespace

Nest raise(const Tree& tree, std::span<const Statement* const> loops) {
  return Raiser(tree, loops).run();
}

}  // namespace synth::transform::polyhedral
