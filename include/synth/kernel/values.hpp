// Staged values: they exist in the kernel, not in the program that builds it. Using one records a
// statement in its stream.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "synth/isa/instruction.hpp"
#include "synth/support/dtype.hpp"
#include "synth/support/where.hpp"

namespace synth {

namespace kernel {
class Recorder;

/// Something in a stream's records. It keeps them alive.
struct Handle {
  std::shared_ptr<Recorder> recorder;
  int id = -1;
};
}  // namespace kernel

struct Type {
  DType dtype = DType::int64;
  int lanes = 1;
  bool weak = false;  // takes the dtype of what it meets, as a literal does

  bool operator==(const Type&) const = default;
  [[nodiscard]] bool is_vector() const { return lanes > 1; }
  [[nodiscard]] std::string str() const;
};

/// A value, fixed where its expression was written.
class Expr {
 public:
  explicit Expr(kernel::Handle handle) : handle_(std::move(handle)) {}
  Expr(const Expr&) = default;
  Expr(Expr&&) = default;
  Expr& operator=(const Expr&) = delete;  // assign to a variable instead
  ~Expr() = default;

  [[nodiscard]] Type type() const;
  [[nodiscard]] Expr astype(DType dtype, Where where = Where::here()) const;
  [[nodiscard]] const kernel::Handle& handle() const { return handle_; }

 private:
  kernel::Handle handle_;
};

class Place;

/// An operand: a literal, an expression, or what a variable or an element holds now.
class Term {
 public:
  template <Number T>
  Term(T literal, Where where = Where::here()) : literal(Scalar::of(literal, true)), where(where) {}
  Term(Scalar literal, Where where = Where::here()) : literal(literal), where(where) {}
  Term(const Expr& value, Where where = Where::here()) : staged(value.handle()), where(where) {}
  Term(const Place& place, Where where = Where::here());

  kernel::Handle staged;  // empty for a literal
  Scalar literal;
  Where where;
};

/// Something that can be read and assigned.
class Place {
 public:
  virtual ~Place() = default;

  /// A snapshot.
  [[nodiscard]] virtual Expr value(Where where = Where::here()) const = 0;
  virtual void assign(const Term& term) const = 0;
  [[nodiscard]] virtual Type type() const = 0;

  [[nodiscard]] Expr astype(DType dtype, Where where = Where::here()) const {
    return value(where).astype(dtype, where);
  }

 protected:
  Place() = default;
  Place(const Place&) = default;
  Place& operator=(const Place&) = default;
};

/// A variable of the kernel. A copy is a new variable, and assignment emits code.
class Variable : public Place {
 public:
  /// In the stream of `initial`, which must be staged. The type is by default the value's own.
  explicit Variable(const Term& initial, std::optional<DType> dtype = {},
                    std::optional<int> lanes = {});
  Variable(const Variable& other, Where where = Where::here()) : Variable(Term(other, where)) {}
  Variable(Variable&&) noexcept = default;
  ~Variable() override = default;

  Variable& operator=(const Variable& other) { return *this = Term(other, Where()); }
  Variable& operator=(const Term& term) {
    assign(term);
    return *this;
  }

  [[nodiscard]] Expr value(Where where = Where::here()) const override;
  void assign(const Term& term) const override;
  [[nodiscard]] Type type() const override;
  /// The variable's register, as an operand of raw instructions in the same stream.
  [[nodiscard]] isa::Operand reg() const;

 private:
  kernel::Handle handle_;
};

/// An element of an array, or a vector of them, in a loop. Assignment stores.
class Element : public Place {
 public:
  Element(kernel::Handle array, int index, int lanes)
      : array_(std::move(array)), index_(index), lanes_(lanes) {}
  Element(const Element&) = delete;  // write var(c, x) for a copy
  Element(Element&&) noexcept = default;
  ~Element() override = default;

  Element& operator=(const Element& other) { return *this = Term(other, Where()); }
  Element& operator=(const Term& term) {
    assign(term);
    return *this;
  }

  [[nodiscard]] Expr value(Where where = Where::here()) const override;
  void assign(const Term& term) const override;
  [[nodiscard]] Type type() const override;

 private:
  kernel::Handle array_;
  int index_;
  int lanes_;
};

/// An array parameter, or a buffer of a stream.
class Array {
 public:
  explicit Array(kernel::Handle handle) : handle_(std::move(handle)) {}

  [[nodiscard]] DType dtype() const;
  [[nodiscard]] const std::string& name() const;
  /// The number of elements, known at run time.
  [[nodiscard]] Expr size(Where where = Where::here()) const;
  [[nodiscard]] const kernel::Handle& handle() const { return handle_; }

 private:
  kernel::Handle handle_;
};

}  // namespace synth
