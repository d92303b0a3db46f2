// Which subscripts share a box in the local store, how long it stays, and where it lies.
#include <isl/ilp.h>

#include <algorithm>
#include <cmath>

#include "transform/polyhedral/plan.hpp"

namespace synth::transform::polyhedral {
namespace {

/// Of those that move, each of which has a bit in a word.
constexpr int most_buffers = 24;

const Use& use_of(const Model& model, Member member) {
  return model.pieces[member.piece].action->uses[member.use];
}

void add_member(const Model& model, Buffer& buffer, Member member) {
  buffer.members.push_back(member);
  buffer.reads |= use_of(model, member).reads;
  buffer.writes |= use_of(model, member).writes;
}

/// `kind` picks reads or writes; without it, both count.
isl::set footprint(const Plan& plan, const Buffer& buffer, std::span<const Coordinate> path,
                   bool Use::*kind = nullptr) {
  // The neighbours of a stencil merge more easily as subscripts than as sets.
  std::map<int, isl::map> uses;
  for (const Member member : buffer.members) {
    if (kind != nullptr && !(use_of(*plan.model, member).*kind)) continue;
    const isl::map& own = plan.model->pieces[member.piece].uses[member.use];
    const auto [known, is_new] = uses.try_emplace(member.piece, own);
    if (!is_new) known->second = known->second.unite(own);
  }
  std::optional<isl::set> all;
  for (const auto& [piece, merged] : uses) {
    const isl::set own = plan.points(piece, path).apply(merged.coalesce());
    all = all ? all->unite(own) : own;
  }
  return all.value();
}

/// From the points of `from` that write an element to those of `to` that use it.
isl::union_map meetings(const Model& model, const Buffer& from, const Buffer& to) {
  isl::union_map writes = isl::union_map::empty(model.ctx);
  isl::union_map uses = writes;
  for (const Member member : from.members) {
    if (use_of(model, member).writes)
      writes = writes.unite(model.pieces[member.piece].uses[member.use]);
  }
  for (const auto& [piece, use] : to.members) uses = uses.unite(model.pieces[piece].uses[use]);
  return writes.apply_range(uses.reverse());
}

/// Whether one run of an action may write an element through one buffer, and then use the other.
bool meet_at_once(const Model& model, const Buffer& from, const Buffer& to) {
  for (const Member write : from.members) {
    const Piece& own = model.pieces[write.piece];
    for (const auto& [piece, use] : to.members) {
      if (piece == write.piece && use > write.use && use_of(model, write).writes &&
          !own.uses[use].intersect(own.uses[write.use]).intersect_domain(own.domain).is_empty())
        return true;
    }
  }
  return false;
}

std::optional<isl::fixed_box> bounded_box(const Plan& plan, const Buffer& buffer,
                                          std::span<const Coordinate> path) {
  const isl::fixed_box box = footprint(plan, buffer, path).simple_fixed_box_hull();
  return box.is_valid() ? std::optional(box) : std::nullopt;
}

double volume(const Plan& plan, const Buffer& buffer, const Path& path) {
  const auto box = bounded_box(plan, buffer, path);
  double elements = box ? 1 : HUGE_VAL;
  for (const int size : box ? sizes_of(*box) : std::vector<int>()) elements *= size;
  return elements;
}

void add_use(const Plan& plan, Task& task, Member member) {
  const Use& use = use_of(*plan.model, member);
  Buffer alone{.array = use.array, .key = task.path.size()};
  add_member(*plan.model, alone, member);
  const auto is_near = [&](Member other) {
    return other.piece == member.piece &&
           std::ranges::equal(use.subscripts, use_of(*plan.model, other).subscripts,
                              [](const LinearSum& x, const LinearSum& y) {
                                return x.terms == y.terms && std::abs(x.constant - y.constant) <= 4;
                              });
  };
  for (Buffer& buffer : task.buffers) {
    if (buffer.array != use.array) continue;
    Buffer both = buffer;
    add_member(*plan.model, both, member);
    if (std::ranges::none_of(buffer.members, is_near) &&
        volume(plan, both, task.path) >
            2 * (volume(plan, buffer, task.path) + volume(plan, alone, task.path)))
      continue;
    buffer = std::move(both);
    return;
  }
  if (std::ssize(task.buffers) - task.scalars == most_buffers)
    throw Obstacle("it needs too many buffers");
  task.buffers.push_back(std::move(alone));
}

/// A scalar has no place in main memory, so each element must live within one stay of its buffer.
void add_scalar(Plan& plan, int array) {
  const Model& model = *plan.model;
  Buffer buffer{array};
  std::set<Task*> users;
  for (Task& task : plan.tasks) {
    for (const int piece : task.pieces) {
      for (int use = 0; use < std::ssize(model.pieces[piece].uses); ++use) {
        if (use_of(model, {piece, use}).array != array) continue;
        add_member(model, buffer, {piece, use});
        users.insert(&task);
      }
    }
  }
  if (users.empty()) return;
  const Task& first = **users.begin();
  const isl::union_map pairs = meetings(model, buffer, buffer).intersect(model.after_writes);
  const auto all_share = [&](std::size_t depth) {
    return std::ranges::all_of(users, [&](const Task* task) {
      return depth < task->path.size() && task->path[depth] == first.path[depth];
    });
  };
  while (all_share(buffer.key) &&
         pairs.is_subset(plan.within(pairs, std::span(first.path).subspan(buffer.key, 1))))
    ++buffer.key;
  for (Task* task : users) {
    if (task->phase != first.phase || buffer.key < task->shared)
      throw Obstacle(model.nest.arrays[array].name + " would have to pass between SPUs");
    task->buffers.push_back(buffer);
    ++task->scalars;
  }
}

/// A buffer stays for as long as that costs no more room.
std::size_t shortest_key(const Plan& plan, const Task& task, const Buffer& buffer) {
  const double own = volume(plan, buffer, task.path);
  std::size_t key = task.path.size();
  while (key > task.settled &&
         volume(plan, buffer, {task.path.begin(), task.path.begin() + std::ptrdiff_t(key) - 1}) <=
             own)
    --key;
  return key;
}

void shape(const Plan& plan, const Task& task, Buffer& buffer) {
  const Array& array = plan.array_of(buffer);
  const auto path = std::span(task.path).first(buffer.key);
  const isl::fixed_box box = box_of(plan, buffer, path);
  buffer.sizes = sizes_of(box);
  buffer.origin.clear();
  const isl::multi_aff origin = box.offset();
  for (int axis = 0; axis < array.rank; ++axis)
    buffer.origin.push_back(builder_for(origin.space()).expr_from(isl::pw_aff(origin.at(axis))));
  const isl::pw_aff skew = origin.at(array.rank - 1).mod(array.lanes());
  const auto slack = static_cast<int>(isl::manage(isl_pw_aff_max_val(skew.copy())).num_si());
  buffer.sizes.back() = (buffer.sizes.back() + slack + array.lanes() - 1) & -array.lanes();
  if (buffer.is_exact && buffer.reads) {
    const isl::set read = footprint(plan, buffer, path, &Use::reads).coalesce();
    buffer.gets = scan(read);
    buffer.has_one_run = isl_set_n_basic_set(read.get()) == 1 && !read.involves_locals();
  }
  if (buffer.is_exact && buffer.writes)
    buffer.puts = scan(footprint(plan, buffer, path, &Use::writes));
  // A row needs a spare quadword while it has the alignment of main memory.
  const int size = size_of(array.dtype);
  double bytes = buffer.sizes.back() * size + (array.is_scalar() ? 0 : 16);
  buffer.strides.assign(array.rank, size);
  for (int axis = array.rank - 1; axis-- > 0;) {
    const bool is_packed = axis == array.rank - 2 && !buffer.is_exact && !array.is_scalar();
    buffer.strides[axis] = static_cast<int>(bytes) - (is_packed ? 16 : 0);
    bytes = std::min(bytes * buffer.sizes[axis], 1e7);
  }
  buffer.bytes = static_cast<int>(bytes);
}

}  // namespace

isl::fixed_box box_of(const Plan& plan, const Buffer& buffer, std::span<const Coordinate> path) {
  const auto box = bounded_box(plan, buffer, path);
  if (!box)
    throw Obstacle("a tile's part of " + plan.array_of(buffer).describe() + " has no bound");
  return *box;
}

std::vector<int> sizes_of(const isl::fixed_box& box) {
  const isl::multi_val given = box.size();
  std::vector<int> sizes(given.size());
  for (int axis = 0; axis < std::ssize(sizes); ++axis)
    sizes[axis] = static_cast<int>(std::clamp(given.at(axis).num_si(), 1L, 1L << 24));
  return sizes;
}

void group_uses(Plan& plan) {
  const Nest& nest = plan.model->nest;
  for (int array = 0; array < std::ssize(nest.arrays); ++array) {
    if (nest.arrays[array].is_scalar()) add_scalar(plan, array);
  }
  plan.reset_sizes();
  std::set<std::pair<int, int>> written;  // by phase and array
  for (Task& task : plan.tasks) {
    for (const int piece : task.pieces) {
      for (int use = 0; use < std::ssize(plan.model->pieces[piece].uses); ++use) {
        const Use& own = use_of(*plan.model, {piece, use});
        if (nest.arrays[own.array].is_scalar()) continue;
        add_use(plan, task, {piece, use});
        if (own.writes) written.emplace(task.phase, own.array);
      }
    }
  }
  for (Task& task : plan.tasks) {
    for (Buffer& buffer : task.buffers)
      buffer.is_exact = written.contains({task.phase, buffer.array});
  }
}

bool settle_buffers(Plan& plan, Task& task) {
  const Model& model = *plan.model;
  const std::span<const Coordinate> path(task.path);
  const isl::union_map in_phase =
      plan.within(model.among(model.after_writes, task.pieces), path.first(task.shared));
  task.is_pipelined = true;
  for (Buffer& from : task.buffers) {
    if (!from.is_exact) continue;
    from.key = shortest_key(plan, task, from);
    for (const Buffer& to : task.buffers) {
      if (!from.writes || to.array != from.array) continue;
      const isl::union_map passed = in_phase.intersect(meetings(model, from, to));
      if (&from == &to) {
        task.is_pipelined &= passed.is_subset(plan.within(passed, path.first(from.key)));
      } else if (meet_at_once(model, from, to) || !plan.within(passed, path).is_empty()) {
        return false;
      } else {
        task.is_pipelined &= passed.is_empty();
      }
    }
  }
  for (Buffer& buffer : task.buffers) {
    if (!task.is_pipelined && buffer.is_exact) buffer.key = path.size();
    shape(plan, task, buffer);
  }
  return true;
}

void lay_out_buffers(Plan& plan) {
  const auto take = [](int& used, int bytes, int margin) {
    const int place = (used + margin + 127) & -128;
    used = place + bytes + margin;
    return place;
  };
  // The scalars of a phase outlast its tasks.
  std::map<int, int> margins, places, bases;  // by array, and the last by phase
  for (const Task& task : plan.tasks) {
    for (const Buffer& buffer : task.buffers)
      margins[buffer.array] = std::max(margins[buffer.array], buffer.margin);
  }
  for (Task& task : plan.tasks) {
    for (Buffer& buffer : task.buffers) {
      if (!plan.array_of(buffer).is_scalar()) continue;
      if (!places.contains(buffer.array))
        places[buffer.array] = take(bases[task.phase], buffer.bytes, margins[buffer.array]);
      buffer.places.fill(places[buffer.array]);
    }
  }
  plan.bytes = 0;
  for (Task& task : plan.tasks) {
    int used = bases[task.phase];
    for (Buffer& buffer : task.buffers) {
      if (plan.array_of(buffer).is_scalar()) continue;
      buffer.list_offset = (buffer.bytes + buffer.margin + 15) & -16;
      const int lists = buffer.is_exact ? 0 : 16 * buffer.rows();
      for (int& place : buffer.places)
        place = take(used, buffer.list_offset + lists, buffer.margin);
    }
    plan.bytes = std::max(plan.bytes, used);
  }
}

}  // namespace synth::transform::polyhedral
