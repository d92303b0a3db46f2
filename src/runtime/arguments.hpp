// Checks a call against a kernel's signature.
#pragma once

#include "object/program.hpp"
#include "runtime/arrays.hpp"
#include "synth/runtime/call.hpp"

namespace synth::runtime {

/// The arrays overlap in a way that the signature refuses.
class OverlapError : public ValueError {
 public:
  using ValueError::ValueError;
};

struct BoundArguments {
  struct Value {
    Scalar scalar;
    int array = -1;  // if set, the value is this array's address
  };

  /// A list of values, passed as the address of a quadword for each.
  struct Block {
    int array;
    std::vector<Value> values;
  };

  /// Maps the arrays, and fills the blocks.
  void map(machine::Memory& memory);
  void unmap(machine::Memory& memory) const;
  /// Call after `map`.
  [[nodiscard]] Scalar resolve(const Value& value) const {
    return value.array < 0
               ? value.scalar
               : Scalar::of((lender != nullptr ? lender : this)->arrays[value.array].address);
  }

  std::vector<MappedArray> arrays;
  /// In passing order, without the rank and the number of workers.
  std::vector<Value> values;
  std::vector<Block> blocks;
  int workspace = -1;                      // among its own arrays
  const BoundArguments* lender = nullptr;  // whose arrays the values name, if not its own
};

/// A scalar as an SPU register holds it.
V128 in_preferred_slot(Scalar value);

/// Throws TypeError or ValueError, naming the parameter.
BoundArguments bind_arguments(const object::Program& program, std::span<const Argument> arguments,
                              int workers);

/// For the SPUs of an offloaded kernel, which see the arrays where the PPE has them.
BoundArguments borrow_arguments(const object::Program& program, const BoundArguments& lender,
                                int workers);

/// Puts new numbers and array addresses in place of the old, if every check of those would hold for
/// these too. Otherwise it returns false, and `bound` is of no more use.
bool rebind_arguments(BoundArguments& bound, const object::Program& program,
                      std::span<const Argument> arguments);

}  // namespace synth::runtime
