// isl's loops and expressions as statements.
#pragma once

#include <isl/cpp.h>

#include "kernel/node.hpp"

namespace synth::transform::polyhedral {

using namespace kernel;

class LoopWriter {
 public:
  /// Gets the number in the statement's name, and its arguments.
  using Body = std::function<void(int, const std::vector<Node>&)>;

  /// `outer` gives the parameters, by the ids in their names.
  LoopWriter(Builder& b, DType dtype, std::function<Node(ValueId)> outer,
             const std::vector<Node>& coordinates = {});

  [[nodiscard]] Node number(const isl::ast_expr& expr) const;
  [[nodiscard]] Node truth(const isl::ast_expr& expr) const;
  /// Loops at `vector_depth` of the schedule are to be simdized.
  void write(const isl::ast_node& node, const Body& body, int vector_depth = none);
  /// For the scan of a set: `run` gets the first element of each run along the last axis, and their
  /// number.
  void write_runs(const isl::ast_node& node, int rank,
                  const std::function<void(const std::vector<Node>&, Node)>& run);

 private:
  [[nodiscard]] Node operation(const isl::ast_expr_op& expr) const;
  void write_loop(const isl::ast_node_for& loop, const Body& body, int vector_depth);

  Builder& b_;
  DType dtype_;
  std::function<Node(ValueId)> outer_;
  std::map<std::string, Node> names_;
  int run_depth_ = none;
  std::optional<Node> run_length_;
};

}  // namespace synth::transform::polyhedral
