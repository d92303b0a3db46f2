#include "kernel/control.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kernel/hazards.hpp"
#include "kernel/operations.hpp"
#include "kernel/reductions.hpp"
#include "kernel/tails.hpp"
#include "support/plural.hpp"
#include "synth/support/error.hpp"

namespace synth::kernel {
namespace {

using Kind = Scope::Kind;

bool is_team_work(const Scope& scope) { return scope.loop.parallel || scope.kind == Kind::single; }

bool differs(const Recorder& r, ValueId value) {
  return (r.tree[value].traits & trait::worker) != 0;
}

Scope& open_scope(Recorder& r, Scope scope) {
  if (r.scopes.size() >= Recorder::max_depth)
    r.fail(fmt::format("loops and branches nest at most {} deep", Recorder::max_depth));
  if (is_team_work(scope)) add_barrier(r);
  scope.where = r.where;
  scope.body = r.open();
  return r.scopes.emplace_back(std::move(scope));
}

ValueId scalar_condition(Recorder& r, Node condition) {
  if (condition.lanes() > 1)
    r.fail("a branch needs one condition, not a vector; use reduce_any or reduce_all, or selb");
  return truth(condition).id();
}

If* open_ended_if(Recorder& r) {
  std::vector<Statement>& statements = r.tree.blocks[r.block()];
  If* last = statements.empty() ? nullptr : std::get_if<If>(&statements.back().what);
  return last != nullptr && last->otherwise == none ? last : nullptr;
}

int label_of(Recorder& r, int& label) { return label != none ? label : label = r.new_label(); }

/// For a jump out of `outermost` and the scopes inside it.
bool leave_scopes(Recorder& r, Scope* outermost) {
  const std::span left(outermost, r.scopes.data() + r.scopes.size());
  const bool apart = std::ranges::any_of(
      left.subspan(left.empty() || !outermost->loop.parallel ? 0 : 1), &Scope::differs);
  for (Scope& scope : left) {
    if (apart && scope.has_barrier && scope.kind != Kind::branch)
      r.fail("only some workers would leave this loop, and the others would wait for them in it");
    scope.loop.leaves_early = true;
  }
  return apart;
}

bool always_returns(const Tree& tree, BlockId block) {
  return std::ranges::any_of(tree.blocks[block], [&](const Statement& statement) {
    const If* branch = std::get_if<If>(&statement.what);
    if (branch == nullptr) return std::holds_alternative<Return>(statement.what);
    return branch->otherwise != none && always_returns(tree, branch->body) &&
           always_returns(tree, branch->otherwise);
  });
}

/// The likely reason that the innermost scope was never closed.
const char* why_open(const Recorder& r) {
  const Scope& scope = r.scopes.back();
  if (scope.kind == Kind::subroutine) return "this subroutine was left by an exception";
  if (scope.kind != Kind::loop) {
    return "this synthetic block was left open: it lacks its `with`, as in `with c.if_(x):`, or an "
           "exception ended its body";
  }
  const auto on_its_line = std::ranges::count_if(r.scopes, [&](const Scope& each) {
    return each.kind == Kind::loop && !each.is_inner_half && each.where.file == scope.where.file &&
           each.where.line == scope.where.line;
  });
  if (on_its_line > 1) {
    return "several synthetic loops of this line were opened and never ended; to step them "
           "together, write zip_iter(c, ...) in place of Python's zip";
  }
  return "this synthetic loop was left by a break, a return, an exception or Python's zip; its "
         "body must run to the end. To leave a loop when the kernel runs, call break_(), and to "
         "step several together, zip_iter";
}

}  // namespace

void add_barrier(Recorder& r, bool asked_for) {
  if (r.find_scope([](const Scope& s) { return s.differs || s.kind == Kind::subroutine; }) !=
          nullptr ||
      r.workers_may_have_left) {
    r.fail(
        "all workers must reach a parallel loop, single() or a barrier together; it cannot stand "
        "inside another, in a subroutine, or in or after control flow that depends on the rank");
  }
  r.tree.signature.takes_rank = true;
  for (Scope& scope : r.scopes) scope.has_barrier = true;
  r.add(Barrier{asked_for ? -1 : r.tree.accesses});
}

BlockId open_if(Recorder& r, Node condition) {
  const ValueId id = scalar_condition(r, condition);
  return open_scope(r, {.kind = Kind::branch, .differs = differs(r, id), .condition = id}).body;
}

BlockId open_else(Recorder& r) {
  const If* branch = open_ended_if(r);
  if (branch == nullptr || branch->body != r.last_if) r.fail("else_ must come right after an if_");
  // An empty if_ is of use to its else_.
  if (!r.empty_branches.empty() && r.empty_branches.back().first == branch->body)
    r.empty_branches.pop_back();
  return open_scope(
             r, {.kind = Kind::branch, .differs = differs(r, branch->condition), .is_else = true})
      .body;
}

BlockId open_single(Recorder& r) {
  return open_scope(r, {.kind = Kind::single,
                        .differs = true,
                        .condition = r.worker_value(Op::rank).is(0).id()})
      .body;
}

BlockId open_region(Recorder& r) {
  const auto is_shared = [](const Scope& s) {
    return s.is_region || s.differs || s.kind == Kind::subroutine;
  };
  if (r.find_scope(is_shared) != nullptr)
    r.fail("a region cannot stand inside another, a parallel loop, single() or a subroutine");
  return open_scope(r, {.kind = Kind::branch,
                        .condition = Node::of(r, DType::boolean, 1).id(),
                        .is_region = true})
      .body;
}

BlockId open_mutex(Recorder& r, std::function<void()> unlock) {
  return open_scope(r, {.kind = Kind::mutex,
                        .differs = true,
                        .condition = Node::of(r, DType::boolean, 1).id(),
                        .unlock = std::move(unlock)})
      .body;
}

BlockId open_while(Recorder& r) { return open_scope(r, {Kind::while_}).body; }

void test_while(Recorder& r, BlockId body, Node condition) {
  if (r.block() != body || r.scopes.back().loop.leaves_early)
    r.fail("the condition of while_ must close what it opens, and cannot leave the loop");
  const ValueId id = scalar_condition(r, condition);
  r.scopes.back().differs = differs(r, id);
  r.add(Test{id});
}

Scope& open_loop(Recorder& r, Loop loop, bool vectors) {
  const bool own_part = loop.parallel || differs(r, loop.begin) || differs(r, loop.end);
  Scope& scope = open_scope(r, {.kind = Kind::loop, .differs = own_part, .loop = std::move(loop)});
  r.tree.reordered_by_hand |= scope.loop.parallel || vectors;
  r.tree.signature.reorders |= r.tree.reordered_by_hand;
  scope.loop.body = scope.body;
  const Type type{r.type(scope.loop.end).dtype};
  scope.loop.index = r.declare({.op = Op::index,
                                .type = type,
                                .traits = static_cast<std::uint8_t>(own_part ? trait::worker : 0)});
  if (vectors) scope.loop.active = r.declare({Op::active, type});
  return scope;
}

std::pair<BlockId, int> open_subroutine(Recorder& r, std::span<const Type> parameters) {
  if (!r.scopes.empty())
    r.fail("a subroutine must be made outside every loop, branch and other subroutine");
  SubroutineInfo info;
  for (const Type type : parameters) {
    if (type.lanes != 1) check_lanes(r, type.lanes);
    info.parameters.push_back(Cell(Node::of(r, type.dtype, 0).splat(type.lanes)).id());
    r.tree.variables.back().is_passed = true;
  }
  r.subroutines.push_back(std::move(info));
  return {open_scope(r, {Kind::subroutine}).body, static_cast<int>(r.subroutines.size()) - 1};
}

void set_subroutine_result(Recorder& r, ValueId value) {
  const Type type{r.type(value).dtype, r.type(value).lanes};
  r.subroutines.back().result = static_cast<VariableId>(r.tree.variables.size());
  r.tree.variables.push_back(
      {.type = type, .block = 0, .traits = r.tree[value].traits, .is_passed = true});
  r.add(Assign{r.subroutines.back().result, r.coerce(value, type)});
}

ValueId call(Recorder& r, int subroutine, std::span<const ValueId> arguments) {
  const SubroutineInfo info = r.subroutines[subroutine];
  if (arguments.size() != info.parameters.size()) {
    r.fail_type(fmt::format("the subroutine takes {}, not {}",
                            plural(info.parameters.size(), "argument"), arguments.size()));
  }
  std::uint8_t traits = 0;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    r.add(Assign{info.parameters[i],
                 r.coerce(arguments[i], r.tree.variables[info.parameters[i]].type)});
    traits |= r.tree[arguments[i]].traits;
  }
  note_call(r, info, (traits & trait::worker) != 0);
  r.add(Call{subroutine});
  if (info.result == none) return none;
  const ValueId result = r.read(info.result);
  r.tree.values[result].traits |= traits;
  return result;
}

void close(Recorder& r, BlockId body) {
  if (!r.is_open(body)) r.fail("this block has ended already; open a new one for each body");
  if (r.scopes.empty() || r.scopes.back().body != body) return;
  r.where = r.scopes.back().where;
  if (r.scopes.back().loop.parallel) check_reductions(r, r.scopes.back());
  Scope scope = std::move(r.scopes.back());
  r.scopes.pop_back();
  if (scope.continue_label != none) r.add(Bind{scope.continue_label});
  r.close();
  if (scope.kind == Kind::branch && !scope.is_region && r.tree.blocks[body].empty())
    r.empty_branches.emplace_back(body, scope.where);
  const bool team_work = is_team_work(scope);
  if (scope.is_else) {
    open_ended_if(r)->otherwise = body;
  } else if (scope.kind == Kind::loop) {
    settle_reductions(r, scope);
    finish_arrays(r, scope);
    r.add(std::move(scope.loop));
  } else if (scope.kind == Kind::while_) {
    r.add(While{body});
  } else if (scope.kind == Kind::subroutine) {
    r.subroutines.back().body = body;
    r.subroutines.back().end = static_cast<BlockId>(r.tree.blocks.size());
    r.add(Subroutine{static_cast<int>(r.subroutines.size()) - 1, body});
  } else {
    r.add(If{scope.condition, body, none, scope.is_region ? If::Kind::region : If::Kind::plain});
    r.last_if = scope.unlock || scope.is_region ? none : body;
  }
  if (scope.unlock) scope.unlock();
  if (scope.break_label != none) r.add(Bind{scope.break_label});
  if (team_work) add_barrier(r);
}

void leave_loop(Recorder& r, bool breaks) {
  Scope* scope = r.find_scope([](const Scope& s) { return s.kind != Kind::branch || s.is_region; });
  if (scope != nullptr && scope->is_region) r.fail("break_ and continue_ cannot leave a region");
  if (scope != nullptr && scope->kind == Kind::mutex)
    r.fail("break_ and continue_ cannot leave a mutex locked");
  if (scope == nullptr || (scope->kind != Kind::loop && scope->kind != Kind::while_))
    r.fail("break_ and continue_ need a synthetic loop around them");
  scope->differs |= leave_scopes(r, scope);
  Scope& whole = *(scope - (scope->is_inner_half ? 1 : 0));
  if (breaks && whole.loop.parallel) r.fail("break_ cannot leave a parallel loop");
  if (breaks && whole.loop.stop != none)
    r.add(Assign{whole.loop.stop, Node::of(r, DType::boolean, 1).id()});
  const bool saves_first = !scope->loop.streams.empty();
  r.add(Jump{label_of(r, breaks && !saves_first ? scope->break_label : scope->continue_label)});
}

void ret(Recorder& r, ValueId value) {
  if (r.find_scope([](const Scope& s) {
        return is_team_work(s) || s.is_region || s.kind >= Kind::subroutine;
      }) != nullptr) {
    r.fail("ret cannot stand in a parallel loop, single(), a mutex, a region or a subroutine");
  }
  r.workers_may_have_left |= leave_scopes(r, r.scopes.data());
  auto& result = r.tree.signature.result;
  const Type type =
      result ? Type{result->dtype, result->lanes} : Type{r.type(value).dtype, r.type(value).lanes};
  const Node returned(r, r.coerce(value, type));
  result = {type.dtype, type.lanes};
  r.add(Return{{(type.dtype == DType::boolean ? returned.as(DType::uint8) : returned).id()}});
}

void check_complete(const Recorder& r) {
  if (!r.scopes.empty()) throw SynthesisError(r.scopes.back().where.prefix(why_open(r)));
  if (r.tree.signature.result && !always_returns(r.tree, 0))
    r.fail("the kernel returns a value on some paths only; end it with ret");
  r.check_raw_targets();
}

}  // namespace synth::kernel
