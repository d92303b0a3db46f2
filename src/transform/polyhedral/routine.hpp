// Subroutines that the mapper writes for itself.
#pragma once

#include "kernel/node.hpp"

namespace synth::transform::polyhedral {

using namespace kernel;

/// A subroutine of int32 values. Make it outside every loop and branch.
class Routine {
 public:
  Routine(Builder& b, std::size_t arity, const std::function<void(const std::vector<Node>&)>& body);
  void operator()(const std::vector<Node>& arguments) const;

 private:
  Builder* b_;
  int number_;
  std::vector<Cell> parameters_;
};

}  // namespace synth::transform::polyhedral
