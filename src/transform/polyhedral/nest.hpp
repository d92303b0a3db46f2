// A loop nest whose bounds and subscripts are affine, as the mapper sees it.
#pragma once

#include <set>
#include <span>

#include "transform/carried.hpp"
#include "transform/linear_sum.hpp"

namespace synth::transform::polyhedral {

using namespace kernel;

/// An argument, or else a scalar with one element for each trip of the loops around it.
struct Array {
  std::string name;
  int parameter;
  DType dtype;
  int rank;
  bool is_written = false;

  [[nodiscard]] bool is_scalar() const { return parameter == none; }
  /// For the report.
  [[nodiscard]] std::string describe() const { return is_scalar() ? name : "'" + name + "'"; }
  [[nodiscard]] int lanes() const { return 16 / size_of(dtype); }
};

struct Use {
  int array;
  std::vector<LinearSum> subscripts;  // of loop indices and parameters
  bool writes;
  bool reads;  // so does a write under a condition, which may keep the old value
};

bool is_same_element(const Use& a, const Use& b);

/// Straight code, with branches that depend on data. It runs once for each point of its domain.
struct Action {
  std::vector<const Statement*> body{};
  std::vector<ValueId> indices{};     // of the loops around it
  std::vector<std::int64_t> steps{};  // likewise
  std::vector<int> position{};        // in each of their bodies, and in the nest before that
  std::string domain = "true";        // in isl's notation
  std::set<ValueId> borrowed{};       // values of other actions, to be loaded or made again
  std::set<ValueId> needed{};         // all but what only subscripts use
  std::vector<Use> uses{};            // in order
  // Indices into those
  std::map<ValueId, int> loads{};
  std::map<ValueId, int> saves{};  // values that other actions borrow
  std::map<const Statement*, int> stores{};

  [[nodiscard]] Where where() const { return body.back()->where; }
};

/// What must not happen if the mapped nest is to run.
struct Hazard {
  std::vector<ValueId> indices;
  std::string condition;
};

struct Nest {
  Where where;
  std::vector<Array> arrays{};
  std::vector<Action> actions{};
  std::set<ValueId> parameters{};
  std::vector<ValueId> invariants{};  // in order: what it computes from outer values alone
  std::map<VariableId, Op> reductions{};
  std::vector<Hazard> hazards{};
  /// With parameters and indices up to this, an SPU's 32 bits are enough.
  std::int64_t limit = 0;
};

/// The loops follow each other. Throws an Obstacle.
Nest raise(const Tree& tree, std::span<const Statement* const> loops);

/// In isl's notation
std::string name_of(ValueId id);
std::string text_of(const LinearSum& sum);

}  // namespace synth::transform::polyhedral
