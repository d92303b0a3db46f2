// Staged values: they exist in the kernel, not in the program that builds it. Using one records a
// statement in its stream.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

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

class Expr;
class Term;

/// An expression, a variable or an element.
class Staged {
 public:
  virtual ~Staged() = default;

  [[nodiscard]] virtual Type type() const = 0;
  /// A snapshot.
  [[nodiscard]] virtual Expr read(Where where = Where::here()) const = 0;

  [[nodiscard]] Expr astype(DType dtype, Where where = Where::here()) const;
  /// The same bits as another type. A vector's bytes are in the Cell's big-endian order.
  [[nodiscard]] Expr view(DType dtype, Where where = Where::here()) const;
  /// One lane of a vector.
  [[nodiscard]] Expr operator[](const Term& lane) const;

  [[nodiscard]] const kernel::Handle& handle() const { return handle_; }

 protected:
  explicit Staged(kernel::Handle handle) : handle_(std::move(handle)) {}
  Staged(const Staged&) = default;
  Staged(Staged&&) noexcept = default;

 private:
  kernel::Handle handle_;
};

/// A value, fixed where its expression was written.
class Expr : public Staged {
 public:
  explicit Expr(kernel::Handle handle) : Staged(std::move(handle)) {}
  Expr(const Expr&) = default;
  Expr(Expr&&) = default;
  Expr& operator=(const Expr&) = delete;  // assign to a variable instead
  ~Expr() override = default;

  [[nodiscard]] Type type() const override;
  [[nodiscard]] Expr read(Where /*where*/ = Where::here()) const override { return *this; }
};

/// An operand, for the length of a call. Operands are read from left to right when the call is
/// made, whatever order the C++ compiler gives them.
class Term {
 public:
  template <Number T>
  Term(T literal, Where where = Where::here()) : literal(Scalar::of(literal, true)), where(where) {}
  Term(Scalar literal, Where where = Where::here()) : literal(literal), where(where) {}
  Term(const Staged& value, Where where = Where::here()) : staged(&value), where(where) {}

  const Staged* staged = nullptr;  // null for a literal
  Scalar literal;
  Where where;
};

/// Something that can be assigned.
class Place : public Staged {
 public:
  virtual void assign(const Term& term) const = 0;

 protected:
  using Staged::Staged;
};

/// A machine register that a variable must live in.
struct Pin {
  template <isa::Kind K>
  Pin(isa::Register<K> reg) : reg{K, 0, reg.number} {}
  Pin(isa::Operand reg) : reg(reg) {}

  isa::Operand reg;
};

/// A variable of the kernel. A copy is a new variable, and assignment emits code.
class Variable : public Place {
 public:
  /// In the stream of `initial`, which must be staged. The type is by default the value's own.
  explicit Variable(const Term& initial, std::optional<DType> dtype = {},
                    std::optional<int> lanes = {}, std::optional<Pin> pin = {});
  Variable(const Variable& other, Where where = Where::here()) : Variable(Term(other, where)) {}
  Variable(Variable&&) noexcept = default;
  ~Variable() override = default;

  Variable& operator=(const Variable& other) { return *this = Term(other, Where()); }
  Variable& operator=(const Term& term) {
    assign(term);
    return *this;
  }

  [[nodiscard]] Type type() const override;
  [[nodiscard]] Expr read(Where where = Where::here()) const override;
  void assign(const Term& term) const override;
  /// The variable's register, as an operand of raw instructions in the same stream.
  [[nodiscard]] isa::Operand reg() const;

  /// Writes the variable to its backing store. With several workers, the first one does.
  void store(Where where = Where::here()) const;
  /// What the last run left in the backing store, lane by lane.
  [[nodiscard]] std::vector<Scalar> stored() const;
  template <Number T>
  [[nodiscard]] T value(std::size_t lane = 0) const {
    return stored().at(lane).as<T>();
  }
};

}  // namespace synth
