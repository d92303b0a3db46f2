#include "runtime/arguments.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "object/abi.hpp"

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

void bind_untyped(BoundArguments& bound, Isa isa, std::span<const Argument> arguments) {
  for (const Argument& argument : arguments) {
    if (const auto* view = std::get_if<ArrayView>(&argument.value)) {
      add_array(bound, fmt::format("argument {}", bound.values.size() + 1), *view, view->writable);
    } else {
      bound.values.push_back({untyped_scalar(isa, std::get<Scalar>(argument.value))});
    }
  }
}

Scalar checked_scalar(const Parameter& parameter, const Argument& argument) {
  const auto* value = std::get_if<Scalar>(&argument.value);
  if (value == nullptr || (is_float(value->dtype) && !is_float(parameter.dtype))) {
    throw TypeError(fmt::format("parameter '{}' is {}, and the argument is {}", parameter.name,
                                name_of(parameter.dtype),
                                value == nullptr ? "an array" : name_of(value->dtype)));
  }
  if (!value->fits(parameter.dtype)) {
    throw ValueError(fmt::format("parameter '{}' is {}, which cannot hold {}", parameter.name,
                                 name_of(parameter.dtype), value->str()));
  }
  return value->cast(parameter.dtype);
}

const ArrayView& checked_array(Isa isa, const Parameter& parameter, const ArrayView* view) {
  if (view == nullptr || view->dtype != parameter.dtype) {
    throw TypeError(fmt::format(
        "parameter '{}' is an array of {}, and the argument is {}", parameter.name,
        name_of(parameter.dtype),
        view == nullptr ? "a number" : fmt::format("an array of {}", name_of(view->dtype))));
  }
  if (view->axes.size() != 1)
    throw ValueError(
        fmt::format("array '{}' must have 1 dimension, not {}", parameter.name, view->axes.size()));
  if (parameter.written && !view->writable)
    throw ValueError(
        fmt::format("array '{}' is read-only, and the kernel writes to it", parameter.name));
  if (isa == Isa::spu && view->size() > object::spu_max_extent) {
    throw ValueError(fmt::format("array '{}' has {} elements; an SPU kernel takes up to {}",
                                 parameter.name, view->size(), object::spu_max_extent));
  }
  return *view;
}

/// `views` has an entry for each parameter, null for a scalar.
void check_relations(const Signature& signature, const std::vector<const ArrayView*>& views) {
  const auto name = [&](std::size_t i) { return signature.parameters[i].name; };
  for (const auto& [i, j] : signature.equal_lengths) {
    if (views[i]->size() == views[j]->size()) continue;
    throw ValueError(
        fmt::format("zipped arrays differ in length: '{}' has {} elements and '{}' has {}", name(i),
                    views[i]->size(), name(j), views[j]->size()));
  }
  for (const auto& [i, j] : signature.disjoint) {
    if (overlap(*views[i], *views[j]) == Overlap::none) continue;
    throw ValueError(
        fmt::format("arrays '{}' and '{}' overlap, and their buffers would not see each other's "
                    "changes; pass a copy",
                    name(i), name(j)));
  }
  for (std::size_t i = 0; signature.reorders && i < views.size(); ++i) {
    for (std::size_t j = 0; signature.parameters[i].written && j < views.size(); ++j) {
      if (views[j] == nullptr || overlap(*views[i], *views[j]) != Overlap::partial) continue;
      throw ValueError(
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
    std::string names;
    for (const Parameter& p : parameters)
      names += p.bound ? "" : (names.empty() ? "" : ", ") + p.name;
    throw TypeError(fmt::format("the kernel takes {} arguments ({}), not {}", declared, names,
                                arguments.size()));
  }
  std::vector<const ArrayView*> views(parameters.size());
  const Argument* next = arguments.data();
  for (const int index : signature.passing_order()) {
    const Parameter& parameter = parameters[index];
    if (!parameter.is_array) {
      bound.values.push_back({checked_scalar(parameter, *next++)});
      continue;
    }
    const ArrayView& view =
        checked_array(program.isa, parameter,
                      parameter.bound ? &*parameter.bound : std::get_if<ArrayView>(&next++->value));
    views[index] = &view;
    add_array(bound, parameter.name, view,
              parameter.written || (signature.has_raw_code && view.writable));
    bound.values.push_back({{object::size_dtype(program.isa), false, view.size()}});
  }
  check_relations(signature, views);
}

}  // namespace

BoundArguments bind_arguments(const object::Program& program, std::span<const Argument> arguments,
                              int workers) {
  const Signature& signature = program.signature;
  if (workers > 1 && signature.unshared_write >= 0) {
    throw ValueError(
        fmt::format("each of {} workers would write all of array '{}'; put its loop in parallel(), "
                    "or use one worker",
                    workers, signature.parameters[signature.unshared_write].name));
  }
  BoundArguments bound;
  bound.arrays.reserve(arguments.size());
  bound.values.reserve(2 * arguments.size());
  signature.untyped ? bind_untyped(bound, program.isa, arguments)
                    : bind_typed(bound, program, arguments);
  return bound;
}

}  // namespace synth::runtime
