// Maps affine loop nests to the SPUs: raising, scheduling, placement, tiling, buffers and loops.
#pragma once

#include <memory>

#include "kernel/node.hpp"
#include "transform/polyhedral/nest.hpp"
#include "transform/polyhedral/transfers.hpp"

namespace synth::transform::polyhedral {

/// Holds isl's context, and with it the effort that all the nests of a kernel may take.
class Analysis;
std::shared_ptr<Analysis> start_analysis();

class Model;
struct Plan;

/// How a nest's code reaches the code around it.
struct Outside {
  std::function<void()> enter;  // at the start of each subroutine
  std::function<Node(ValueId)> value;
  std::function<Cell(VariableId)> variable;
};

class Mapping {
 public:
  /// The loops follow each other. Buffers may take `room` bytes. Throws an Obstacle.
  Mapping(std::shared_ptr<Analysis> analysis, const Tree& tree,
          std::span<const Statement* const> loops, int room);
  ~Mapping();

  /// Of the local store.
  [[nodiscard]] int bytes() const;
  void report(Facts& facts) const;
  /// On the PPE: whether no subscript is out of bounds, and no size too large for an SPU.
  [[nodiscard]] Node is_safe(Builder& b, const std::function<Node(ValueId)>& outer) const;
  /// On the SPUs: adds the nest's subroutines, and returns what emits a run of it.
  [[nodiscard]] std::function<void()> add_routines(const Transfers& transfers, Node room,
                                                   const Outside& outside) const;

  const Nest nest;

 private:
  const Tree& tree_;
  std::shared_ptr<Analysis> analysis_;
  std::unique_ptr<Model> model_;
  std::unique_ptr<Plan> plan_;
  struct Hazards;
  std::unique_ptr<Hazards> hazards_;
};

}  // namespace synth::transform::polyhedral
