// Arrays in a kernel, and their elements.
#pragma once

#include <array>
#include <span>

#include "synth/kernel/values.hpp"

namespace synth {

/// An element of an array, or a vector of them. Assignment stores.
class Element : public Place {
 public:
  /// Ids in the array's stream.
  struct Position {
    int value;  // in elements; a vector for a gather
    int lanes = 1;
    int active = -1;       // for a loop's vector, how many lanes are inside the array
    bool stepped = false;  // a loop's own element, not a subscript
    bool whole = false;    // a vector of neighbours that are all inside the array
  };

  Element(kernel::Handle array, Position position) : Place(std::move(array)), position_(position) {}
  Element(const Element&) = delete;  // write var(c, x) for a copy
  Element(Element&&) noexcept = default;
  ~Element() override = default;

  Element& operator=(const Element& other) { return *this = Term(other, Where()); }
  Element& operator=(const Term& term) {
    assign(term);
    return *this;
  }

  [[nodiscard]] Type type() const override;
  [[nodiscard]] Expr read(Where where = Where::here()) const override;
  void assign(const Term& term) const override;

  [[nodiscard]] const Position& position() const { return position_; }

 private:
  Position position_;
};

/// As a Python slice: a negative bound counts from the end, and one outside is clipped.
struct Slice {
  std::optional<Term> start{};
  std::optional<Term> stop{};
  std::int64_t step = 1;
};

/// An array parameter, a local array, a buffer of a stream, or a view of one of those.
class Array {
 public:
  explicit Array(kernel::Handle handle) : handle_(std::move(handle)) {}

  [[nodiscard]] DType dtype() const;
  [[nodiscard]] std::string name() const;
  [[nodiscard]] int ndim() const;
  /// The number of elements, in all or along an axis.
  [[nodiscard]] Expr size(Where where = Where::here()) const;
  [[nodiscard]] Expr shape(int axis, Where where = Where::here()) const;
  /// Where the first element is: in the local store for an SPU's buffer or local array, and
  /// otherwise in main memory.
  [[nodiscard]] Expr address(Where where = Where::here()) const;

  /// The same local array in SPU `number` of the run, as an array in main memory.
  [[nodiscard]] Array on_spu(const Term& number) const;

  /// One subscript for each axis. A vector among them gathers or scatters.
  [[nodiscard]] Element at(std::span<const Term> subscripts) const;
  Element operator[](const Term& subscript) const { return at({&subscript, 1}); }
  Element operator()(const Term& first, const auto&... rest) const {
    return at(std::array{first, Term(rest, first.where)...});
  }

  /// One register of neighbouring elements. The last subscript counts whole vectors.
  [[nodiscard]] Element vector_at(std::span<const Term> subscripts) const;
  [[nodiscard]] Element vector(const Term& first, const auto&... rest) const {
    return vector_at(std::array{first, Term(rest, first.where)...});
  }

  /// The view without `axis`, at `index` along it.
  [[nodiscard]] Array take(const Term& index, int axis = 0) const;
  [[nodiscard]] Array slice(const Slice& slice, int axis = 0, Where where = Where::here()) const;

  [[nodiscard]] const kernel::Handle& handle() const { return handle_; }

 private:
  kernel::Handle handle_;
};

}  // namespace synth
