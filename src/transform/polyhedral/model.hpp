// A nest as isl's sets and maps, with its dependences and the orders that it could run in.
#pragma once

#include <isl/cpp.h>

#include "transform/polyhedral/nest.hpp"

namespace synth::transform::polyhedral {

/// Loops directly inside each other, around a sequence.
struct Band {
  std::vector<int> pieces;
  std::vector<isl::union_pw_aff> dimensions{};
  std::vector<Band> children{};

  [[nodiscard]] bool has_inner_loops() const;
};

/// An action on a part of its domain. isl knows it as S and its number.
struct Piece {  // NOLINT(*-exception-escape): isl's objects move by copying
  const Action* action;
  isl::set domain;
  std::vector<isl::map> uses{};
};

class Model {
 public:
  enum class Order : std::uint8_t { outer_parallel, as_written, skewed };

  Model(isl::ctx context, const Nest& nest);

  [[nodiscard]] Band schedule(Order order) const;
  /// The values of the parameters for which a hazard happens.
  [[nodiscard]] isl::set hazard(const Hazard& hazard) const;
  [[nodiscard]] isl::union_set domain_of(const std::vector<int>& numbers) const;
  /// The dependences between those pieces.
  [[nodiscard]] isl::union_map among(const isl::union_map& all,
                                     const std::vector<int>& numbers) const;

  isl::ctx ctx;
  const Nest& nest;
  std::vector<Piece> pieces;
  isl::union_map dependences;
  isl::union_map after_writes;  // those of them that begin at a write

 private:
  [[nodiscard]] std::string text(const std::string& name, const std::vector<ValueId>& indices,
                                 const std::string& rest) const;
  [[nodiscard]] std::vector<std::string> split(const Action& action) const;
  [[nodiscard]] isl::schedule as_written(std::span<const int> numbers, std::size_t depth) const;
  [[nodiscard]] isl::schedule as_written() const;
  void add_piece(const Action& action, const std::string& domain);
  void find_dependences();

  std::string parameters_;
};

/// Of a piece, a value or a loop's depth: what follows the letter.
int number_in(const std::string& name);
/// The pairs of `relation` that agree on `value`.
isl::union_map agreeing(const isl::union_map& relation, const isl::union_pw_aff& value);

}  // namespace synth::transform::polyhedral
