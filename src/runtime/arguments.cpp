#include "runtime/arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "object/abi.hpp"
#include "support/plural.hpp"

namespace synth::runtime {
namespace {

using object::Parameter;
using object::Signature;

void add_array(BoundArguments& bound, std::string name, const ArrayView& view, bool written) {
  bound.values.push_back({{}, static_cast<int>(bound.arrays.size())});
  bound.arrays.push_back({std::move(name), view, written});
}

/// An SPU's word 0 takes a literal.
Scalar untyped_scalar(Isa isa, Scalar value) {
  if (isa != Isa::spu || !value.weak) return value;
  if (is_float(value.dtype)) return value.cast(DType::float32);
  if (!value.fits(DType::int32) && !value.fits(DType::uint32)) {
    throw ValueError(fmt::format("the argument {} does not fit an SPU's word; pass it as an int64",
                                 value.str()));
  }
  return value.cast(DType::uint32);
}

void bind_untyped(BoundArguments& bound, Isa isa, std::span<const Argument> arguments,
                  const std::string& prefix) {
  for (const Argument& argument : arguments) {
    const auto name = [&] { return prefix + std::to_string(bound.values.size() + 1); };
    if (const auto* view = std::get_if<ArrayView>(&argument.value)) {
      add_array(bound, name(), *view, view->writable);
    } else if (const auto* list = std::get_if<std::vector<Argument>>(&argument.value)) {
      const auto words = std::make_shared<std::vector<u32>>(4 * list->size());
      ArrayView storage{std::span(*words)};
      storage.owner = words;
      const std::string inner_prefix = name() + ".";
      add_array(bound, name(), storage, true);
      std::vector<BoundArguments::Value> outer = std::exchange(bound.values, {});
      bind_untyped(bound, Isa::spu, *list, inner_prefix);
      const int array = outer.back().array;
      bound.blocks.push_back({array, std::exchange(bound.values, std::move(outer))});
    } else {
      bound.values.push_back({untyped_scalar(isa, std::get<Scalar>(argument.value))});
    }
  }
}

std::string describe(const Argument& argument) {
  if (const auto* view = std::get_if<ArrayView>(&argument.value))
    return fmt::format("an array of {}", name_of(view->dtype));
  const auto* scalar = std::get_if<Scalar>(&argument.value);
  return scalar != nullptr ? std::string(name_of(scalar->dtype)) : "a tuple";
}

Scalar checked_scalar(const Parameter& parameter, const Argument& argument) {
  const auto* value = std::get_if<Scalar>(&argument.value);
  if (value == nullptr || (is_float(value->dtype) && !is_float(parameter.dtype))) {
    throw TypeError(fmt::format("parameter '{}' is {}, and the argument is {}", parameter.name,
                                name_of(parameter.dtype), describe(argument)));
  }
  if (!value->fits(parameter.dtype)) {
    throw ValueError(fmt::format("parameter '{}' is {}, which cannot hold {}", parameter.name,
                                 name_of(parameter.dtype), value->str()));
  }
  return value->cast(parameter.dtype);
}

const ArrayView& checked_array(Isa isa, const Parameter& parameter, const Argument* argument) {
  const ArrayView* view =
      parameter.bound ? &*parameter.bound : std::get_if<ArrayView>(&argument->value);
  if (view == nullptr || view->dtype != parameter.dtype) {
    throw TypeError(fmt::format("parameter '{}' is an array of {}, and the argument is {}",
                                parameter.name, name_of(parameter.dtype), describe(*argument)));
  }
  if (std::ssize(view->axes) != parameter.rank) {
    throw ValueError(fmt::format("array '{}' must have {}, not {}", parameter.name,
                                 plural(parameter.rank, "dimension"), view->axes.size()));
  }
  if (parameter.written && !view->writable)
    throw ValueError(
        fmt::format("array '{}' is read-only, and the kernel writes to it", parameter.name));
  const std::size_t longest =
      std::max(view->size(), std::ranges::max(view->axes, {}, &ArrayView::Axis::extent).extent);
  if (isa == Isa::spu && longest > object::spu_max_extent) {
    throw ValueError(fmt::format("array '{}' has {} elements; an SPU kernel takes up to {}",
                                 parameter.name, longest, object::spu_max_extent));
  }
  return *view;
}

/// `views` has an entry for each parameter, null for a scalar.
void check_relations(const Signature& signature, const std::vector<const ArrayView*>& views) {
  const auto name = [&](std::size_t i) { return signature.parameters[i].name; };
  for (const auto& [i, j] : signature.equal_lengths) {
    if (views[i]->size() == views[j]->size()) continue;
    throw ValueError(fmt::format("zipped arrays differ in length: '{}' has {} and '{}' has {}",
                                 name(i), plural(views[i]->size(), "element"), name(j),
                                 views[j]->size()));
  }
  for (const auto& [i, j] : signature.disjoint) {
    if (overlap(*views[i], *views[j]) == Overlap::none) continue;
    throw OverlapError(
        fmt::format("arrays '{}' and '{}' overlap, and their buffers would not see each other's "
                    "changes; pass a copy",
                    name(i), name(j)));
  }
  for (std::size_t i = 0; signature.reorders && i < views.size(); ++i) {
    for (std::size_t j = 0; signature.parameters[i].written && j < views.size(); ++j) {
      if (views[j] == nullptr || overlap(*views[i], *views[j]) != Overlap::partial) continue;
      throw OverlapError(
          fmt::format("array '{}' is written and partly overlaps '{}'; in a vector, streamed or "
                      "parallel loop they must be identical or disjoint",
                      name(i), name(j)));
    }
  }
}

void bind_typed(BoundArguments& bound, const object::Program& program,
                std::span<const Argument> arguments) {
  const Signature& signature = program.signature;
  const auto& parameters = signature.parameters;
  const auto declared =
      std::ranges::count_if(parameters, [](const Parameter& p) { return !p.bound; });
  if (declared != std::ssize(arguments)) {
    throw TypeError(fmt::format("the kernel takes {} ({}), not {}", plural(declared, "argument"),
                                fmt::join(signature.declared_names(), ", "), arguments.size()));
  }
  std::vector<const ArrayView*> views(parameters.size());
  const Argument* next = arguments.data();
  for (const int index : signature.passing_order()) {
    const Parameter& parameter = parameters[index];
    if (parameter.rank == 0) {
      bound.values.push_back({checked_scalar(parameter, *next++)});
      continue;
    }
    const ArrayView& view = checked_array(program.on_spus ? Isa::spu : program.isa, parameter,
                                          parameter.bound ? nullptr : next++);
    views[index] = &view;
    add_array(
        bound, parameter.name, view,
        parameter.written || ((signature.has_raw_code || parameter.exposed) && view.writable));
    for (const ArrayView::Axis& axis : view.axes)
      bound.values.push_back({{object::size_dtype(program.isa), false, axis.extent}});
  }
  check_relations(signature, views);
}

void add_workspace(BoundArguments& bound, int workers) {
  const auto lines = std::make_shared<std::vector<u64>>(
      (object::workspace_shares + workers * object::workspace_share) / 8);
  bound.workspace = static_cast<int>(bound.arrays.size());
  bound.arrays.push_back({"<workspace>", std::span(*lines), true, true});
  bound.arrays.back().view.owner = lines;
}

}  // namespace

BoundArguments borrow_arguments(const object::Program& program, const BoundArguments& lender,
                                int workers) {
  BoundArguments bound{.values = lender.values, .lender = &lender};
  auto value = bound.values.begin();
  for (const int index : program.signature.passing_order()) {
    const int rank = program.signature.parameters[index].rank;
    for (int axis = 1; axis <= rank; ++axis)
      value[axis].scalar = value[axis].scalar.cast(DType::int32);
    value += 1 + rank;
  }
  if (program.signature.takes_workspace) add_workspace(bound, workers);
  return bound;
}

BoundArguments bind_arguments(const object::Program& program, std::span<const Argument> arguments,
                              int workers) {
  const Signature& signature = program.signature;
  if (workers > 1 && signature.unshared_write >= 0) {
    throw ValueError(
        fmt::format("each of {} workers would write all of array '{}'; put its loop in parallel(), "
                    "write under single(), or use one worker",
                    workers, signature.parameters[signature.unshared_write].name));
  }
  BoundArguments bound;
  bound.arrays.reserve(arguments.size());
  bound.values.reserve(2 * arguments.size());
  if (program.is_executable && arguments.size() > 2)
    throw TypeError("an SPU executable takes at most 2 arguments: argp and envp");
  signature.untyped ? bind_untyped(bound, program.isa, arguments, "argument ")
                    : bind_typed(bound, program, arguments);
  if (signature.takes_workspace) add_workspace(bound, workers);
  for (std::size_t i = 0; program.is_executable && i < bound.values.size(); ++i) {
    if (const auto* number = std::get_if<Scalar>(&arguments[i].value))
      bound.values[i].scalar = number->cast(DType::uint64);
  }
  return bound;
}

bool rebind_arguments(BoundArguments& bound, const object::Program& program,
                      std::span<const Argument> arguments) {
  auto argument = arguments.begin();
  auto value = bound.values.begin();
  for (const Parameter& parameter : program.signature.parameters) {
    if (parameter.bound) continue;
    if (argument == arguments.end()) return false;
    if (parameter.rank == 0) {
      value->scalar = checked_scalar(parameter, *argument);
    } else {
      const auto* view = std::get_if<ArrayView>(&argument->value);
      ArrayView& before = bound.arrays[value->array].view;
      if (view == nullptr) return false;
      before.data = view->data;
      if (!before.is_same(*view)) return false;
    }
    ++argument;
    value += 1 + parameter.rank;
  }
  return argument == arguments.end() && are_apart(bound.arrays);
}

V128 in_preferred_slot(Scalar value) {
  const auto low = static_cast<u32>(value.bits);
  return size_of(value.dtype) == 8 ? V128::of(value.bits >> 32, low, 0, 0) : V128::of(low, 0, 0, 0);
}

void BoundArguments::map(machine::Memory& memory) {
  map_arrays(arrays, memory);
  for (const Block& block : blocks) {
    for (std::size_t i = 0; i < block.values.size(); ++i) {
      const V128 image = in_preferred_slot(resolve(block.values[i]));
      std::memcpy(arrays[block.array].view.data + 16 * i, &image, 16);
    }
  }
}

void BoundArguments::unmap(machine::Memory& memory) const {
  for (const MappedArray& array : arrays) {
    if (array.address != 0) memory.unmap(array.address);
  }
}

}  // namespace synth::runtime
