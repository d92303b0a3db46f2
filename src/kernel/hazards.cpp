#include "kernel/hazards.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace synth::kernel {
namespace {

bool in_subroutine(const Recorder& r) {
  return !r.scopes.empty() && r.scopes[0].kind == Scope::Kind::subroutine;
}

void note_write(Recorder& r, int parameter, bool depends_on_worker) {
  if (parameter < 0) {
    r.tree.writes_by_address = true;
    return;
  }
  r.tree.signature.parameters[parameter].written = true;
  depends_on_worker |= r.find_scope([](const Scope& scope) { return scope.differs; }) != nullptr;
  if (in_subroutine(r)) {
    r.subroutines.back().written.emplace_back(parameter, depends_on_worker);  // judged at each call
  } else if (!depends_on_worker) {
    if (r.find_scope([](const Scope& scope) { return scope.is_region; }) != nullptr) {
      r.fail(
          fmt::format("every worker of the region would write this element of '{}'; put its "
                      "loop in parallel(), or write under single()",
                      r.tree.signature.parameters[parameter].name));
    }
    r.tree.signature.unshared_write = parameter;
  }
}

/// A buffer does not see changes made to its array in any other way, nor the other way round. That
/// way is through `parameter`, and through a buffer of the loop `also` if there is one.
void keep_apart(Recorder& r, Scope& loop, const ArrayInfo& buffer, int parameter,
                Scope* also = nullptr) {
  if (buffer.parameter == parameter) {
    for (Scope* scope : {&loop, also != nullptr ? also : &loop}) {
      if (!scope->loop.elementwise)
        r.fail(
            fmt::format("array '{}' is streamed and also reached in another way, and one of the "
                        "two writes to it",
                        buffer.name));
      scope->loop.unbuffered = true;
    }
    return;
  }
  if (buffer.parameter < 0 || parameter < 0) return;
  auto& disjoint = r.tree.signature.disjoint;
  const object::Signature::Pair pair = std::minmax(buffer.parameter, parameter);
  if (std::ranges::find(disjoint, pair) == disjoint.end()) disjoint.push_back(pair);
}

void each_buffer(Recorder& r, auto visit) {
  for (Scope& scope : r.scopes) {
    for (std::size_t i = 0; i < scope.loop.streams.size(); ++i)
      visit(scope, r.arrays[scope.arrays[i]]);
  }
}

/// Whether the innermost scope is the loop over the elements of this buffer, with all its lanes.
bool steps_through(const Recorder& r, const ArrayInfo& buffer) {
  const auto has_lanes = [](const Scope& scope) { return scope.loop.active != none; };
  return r.scopes.back().is_inner_half && r.scopes.end()[-2].body == buffer.stream &&
         std::none_of(r.scopes.begin(), r.scopes.end() - 1, has_lanes);
}

/// Iterations that run out of order need each written view to be the same as another, or clear of
/// it.
void check_views_apart(Recorder& r, const ArrayInfo& a, const ArrayInfo& b, Node count) {
  if (a.address == b.address && a.axes[0].stride == b.axes[0].stride) return;
  if (a.in_main_memory != b.in_main_memory || (!a.in_main_memory && a.root != b.root)) return;
  const auto step_of = [&](const ArrayInfo& view) {
    const Node elements = view.contiguous ? Node::of(r, DType::int64, 1)
                                          : Node(r, view.axes[0].stride).as(DType::int64);
    return elements * size_of(view.dtype);
  };
  const auto range_of = [&](const ArrayInfo& view) {
    const Node first = Node(r, view.address).as(DType::int64);
    const Node last = first + (count.as(DType::int64) - 1) * step_of(view);
    return std::pair(first.min(last), first.max(last) + size_of(view.dtype));
  };
  const auto [a_begin, a_end] = range_of(a);
  const auto [b_begin, b_end] = range_of(b);
  const Node gap = b_begin - a_begin;
  // With equal steps they collide only if they are a whole number of steps apart.
  const Node interleaved =
      a.contiguous ? gap.is(0) : gap.is(0) | ~gap.apply(Op::floor_mod, step_of(a)).is(0);
  const Node safe = (count <= 0) | (a_end <= b_begin) | (b_end <= a_begin) |
                    (step_of(a).is(step_of(b)) & interleaved);
  r.check((~safe).as(DType::int64), gap.like(1),
          fmt::format("a written view of '{}' partly overlaps one of '{}'; in a vector, streamed "
                      "or parallel loop they must be identical or disjoint",
                      a.name, b.name));
}

}  // namespace

void note_access(Recorder& r, const ElementInfo& element, bool write) {
  ArrayInfo& root = r.arrays[r.arrays[element.array].root];
  for (Scope& scope : r.scopes) {
    if (write && element.position.stepped && std::ranges::count(scope.written, element.array) == 0)
      scope.written.push_back(element.array);
  }
  if (root.parameter == none) return;
  ++r.tree.accesses;
  if (in_subroutine(r)) r.subroutines.back().accessed.push_back(root.parameter);
  const bool repeated =
      root.stream != none && std::ranges::any_of(r.scopes, [&](const Scope& scope) {
        return scope.kind <= Scope::Kind::while_ && r.depth(scope.body) > r.depth(root.stream) + 1;
      });
  each_buffer(r, [&](Scope& scope, const ArrayInfo& other) {
    if (&other == &root) return;
    const bool in_step = other.stream == root.stream && element.position.stepped && !repeated;
    if (in_step && other.parameter == root.parameter) return;  // see finish_arrays
    if (other.written || (write && !in_step))
      return keep_apart(r, scope, other, root.parameter,
                        r.find_scope([&](const Scope& s) { return s.body == root.stream; }));
    if (!in_step) scope.read_aside.emplace_back(&other - r.arrays.data(), root.parameter);
  });
  if (root.stream != none) {
    (write ? root.written : root.read) = true;
    if (write && element.position.stepped && steps_through(r, root))
      r.scopes.back().filled.push_back(element.array);
  } else if (write) {
    const auto traits =
        r.tree[element.position.value].traits | r.tree[r.arrays[element.array].address].traits;
    note_write(r, root.parameter, (traits & trait::worker) != 0);
  }
}

void note_explicit_access(Recorder& r, int array, bool write) {
  const ValueId anywhere =
      r.declare({.op = Op::constant, .type = {DType::int32}, .traits = trait::worker});
  note_access(r, {array, {anywhere}}, write);
}

void note_call(Recorder& r, const SubroutineInfo& subroutine, bool depends_on_worker) {
  r.tree.accesses += subroutine.accessed.empty() ? 0 : 1;
  if (in_subroutine(r)) {
    std::ranges::copy(subroutine.accessed, std::back_inserter(r.subroutines.back().accessed));
  }
  for (const auto& [parameter, is_own_part] : subroutine.written)
    note_write(r, parameter, is_own_part || depends_on_worker);
  each_buffer(r, [&](Scope& scope, const ArrayInfo& buffer) {
    for (const auto& write : subroutine.written) keep_apart(r, scope, buffer, write.first);
    for (const int parameter : subroutine.accessed)
      scope.read_aside.emplace_back(&buffer - r.arrays.data(), parameter);
  });
}

void finish_arrays(Recorder& r, Scope& loop) {
  for (const int buffer : loop.filled) r.arrays[buffer].filled = !loop.loop.leaves_early;
  for (const auto& [buffer, parameter] : loop.read_aside) {
    if (r.arrays[buffer].written) keep_apart(r, loop, r.arrays[buffer], parameter);
  }
  for (std::size_t i = 0; i < loop.loop.streams.size(); ++i) {
    const ArrayInfo& buffer = r.arrays[loop.arrays[i]];
    loop.loop.streams[i].save = loop.save[i].value_or(buffer.written);
    loop.loop.streams[i].fetch = buffer.read || !buffer.filled;
    if (!loop.loop.streams[i].save) continue;
    ++r.tree.accesses;
    note_write(
        r, buffer.parameter,
        loop.differs || (r.tree[loop.loop.streams[i].array_address].traits & trait::worker) != 0);
  }
  if (!loop.loop.parallel && loop.loop.active == none && loop.loop.streams.empty()) return;
  const auto is_view = [&](int array) {
    return r.arrays[array].address != r.arrays[r.arrays[array].root].address ||
           !r.arrays[array].contiguous;
  };
  for (const auto& [view, stepped] : loop.views) {
    const bool written = std::ranges::count(loop.written, stepped) != 0 ||
                         (r.arrays[stepped].stream == loop.body && r.arrays[stepped].written);
    for (const auto& [other, other_stepped] : loop.views) {
      if (!written || other_stepped == stepped || (!is_view(view) && !is_view(other))) continue;
      if (loop.loop.elementwise && !loop.loop.parallel) {
        keep_apart(r, loop, r.arrays[stepped], r.arrays[other].parameter);
      } else {
        check_views_apart(r, r.arrays[view], r.arrays[other], {r, loop.loop.end});
      }
    }
  }
}

}  // namespace synth::kernel
