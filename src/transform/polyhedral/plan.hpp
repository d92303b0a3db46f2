// How a nest runs on the SPUs. All of them go through the sequential loops around the phases, and
// meet after each phase. They take a phase's tiles in turn, and run the tasks inside each in order.
#pragma once

#include <numeric>

#include "transform/polyhedral/model.hpp"

namespace synth::transform::polyhedral {

/// Of the new schedule. A tile has `size` of its values.
struct Dimension {
  isl::union_pw_aff value;
  bool is_tiled;
  bool is_shared = false;  // among the SPUs
  bool is_in_wave = false;
  int size = 1;
};

/// The number of a tile along a dimension, or for a wavefront, the sum of several. In sets and in
/// code, those of the loops around are the parameters t0, t1 and so on.
using Coordinate = std::vector<int>;
using Path = std::vector<Coordinate>;
std::string coordinate_name(std::size_t depth);

/// Loops over tiles, around other parts or one task.
struct Part {  // NOLINT(*-exception-escape): isl's objects move by copying
  std::vector<int> pieces;
  Path path;          // its own coordinates come last
  std::size_t outer;  // how many are not
  bool is_phase = false;
  std::vector<Part> children{};
  int task = none;
  std::optional<isl::ast_node> code{};
};

/// One use of one piece.
struct Member {
  int piece;
  int use;

  bool operator==(const Member&) const = default;
};

/// A box of an array in the local store.
struct Buffer {  // NOLINT(*-exception-escape): isl's objects move by copying
  int array;
  std::vector<Member> members{};
  bool reads = false;
  bool writes = false;
  /// If the phase writes the array, only the elements that are used may move.
  bool is_exact = false;
  bool has_one_run = false;  // of reads in each row, so that its get may take whole quadwords
  std::size_t key = 0;       // it stays while this many coordinates do
  std::vector<int> sizes{};
  std::vector<isl::ast_expr> origin{};          // before the last is rounded down to a quadword
  std::optional<isl::ast_node> gets{}, puts{};  // if it is exact
  // In bytes
  std::vector<int> strides{};
  int bytes = 0;
  int margin = 32;  // on both sides, for what realigning and register tiles touch in vain
  std::array<int, 2> places{};
  int list_offset = 0;

  /// In bytes, from where element 0 would be.
  [[nodiscard]] LinearSum offset_of(const Use& use) const;
  [[nodiscard]] int rows() const {
    return std::reduce(sizes.begin(), sizes.end() - 1, 1, std::multiplies{});
  }
};

/// Keeps a block of results in registers, while one index runs.
struct RegisterTile {  // NOLINT(*-exception-escape): isl's objects move by copying
  int use;             // of the store
  // Positions among the action's indices, or none
  int along = none, down = none, across = none;
  int rows = 1, columns = 1, lanes = 1;
  std::optional<isl::ast_expr> applies{};  // whether the tile's points fill a box
  bool always_applies = false;
  std::vector<std::array<isl::ast_expr, 2>> bounds{};
};

/// Loops over the points of one tile.
struct Sweep {
  std::vector<int> pieces;
  std::optional<isl::ast_node> code{};
  int vector_depth = none;
  std::optional<RegisterTile> tile{};
};

/// What an SPU fetches, computes and puts back at a time.
struct Task {
  std::vector<int> pieces;  // in order
  Path path;
  std::size_t shared;   // coordinates of its phase, and around that
  std::size_t settled;  // and those that other tasks have too
  int phase;
  std::vector<Buffer> buffers{};
  int scalars = 0;           // the first buffers, which never move
  bool is_pipelined = true;  // the next one's fetch may pass its put
  std::vector<Sweep> sweeps{};

  [[nodiscard]] int buffer_of(int piece, int use) const;
};

struct Plan {
  const Model* model;
  std::vector<Dimension> dimensions{};
  Part root{};
  std::vector<Task> tasks{};
  int bytes = 0;

  [[nodiscard]] const Action& action_of(int piece) const { return *model->pieces[piece].action; }
  [[nodiscard]] const Array& array_of(const Buffer& buffer) const {
    return model->nest.arrays[buffer.array];
  }
  /// Sets the tiled dimensions to `trial_size`.
  void reset_sizes();
  /// The dimensions along which a tile of the task may be longer than 1.
  [[nodiscard]] std::vector<int> tiled(const Task& task) const;
  [[nodiscard]] isl::union_pw_aff value_of(const Coordinate& coordinate) const;
  [[nodiscard]] isl::pw_aff value_on(int piece, int dimension) const;
  /// The pairs that have the same tile on that path.
  [[nodiscard]] isl::union_map within(isl::union_map relation,
                                      std::span<const Coordinate> path) const;
  /// A piece's points in one tile.
  [[nodiscard]] isl::set points(int piece, std::span<const Coordinate> path) const;
  /// The tiles that have some of them: the coordinates from `outer` on, given the others.
  [[nodiscard]] isl::set tiles(int piece, std::span<const Coordinate> path,
                               std::size_t outer) const;
  /// How the piece's indices change when only this dimension of the path grows by 1. It is empty
  /// if they cannot, or if that varies.
  [[nodiscard]] std::vector<std::int64_t> direction(int piece, const Path& path,
                                                    int dimension) const;
};

/// The tiles' size until theirs are chosen.
inline constexpr int trial_size = 8;
/// Of a buffer, which keep its transfers and its list legal.
inline constexpr int longest_row = 8192 + 256, most_rows = 1024;

// These run in this order, and throw an Obstacle.

/// Finds the phases and the tasks. In placement.cpp.
Plan place(const Model& model, const Band& schedule, bool may_skew);
/// In buffers.cpp.
void group_uses(Plan& plan);
/// In tile_sizes.cpp.
void choose_sizes(Plan& plan, int room);
/// False if a task would pass a value from one buffer to another, which it cannot.
bool settle_buffers(Plan& plan, Task& task);
/// In sweeps.cpp.
void plan_sweeps(const Plan& plan, Task& task);
void lay_out_buffers(Plan& plan);
/// Adds to the report. In describe.cpp.
void describe(const Plan& plan, Facts& facts);

/// The extents of a buffer for tiles on that path. Throws an Obstacle if they have no bound.
isl::fixed_box box_of(const Plan& plan, const Buffer& buffer, std::span<const Coordinate> path);
std::vector<int> sizes_of(const isl::fixed_box& box);
/// The dimension along which all the pieces can run on vectors, or none.
int vector_dimension(const Plan& plan, const Task& task, const std::vector<int>& pieces);
isl::ast_build builder_for(const isl::space& space);
/// Loops over the set's points, in order.
isl::ast_node scan(const isl::set& set);

}  // namespace synth::transform::polyhedral
