// Symbols, and the expressions over them. What cannot be computed as it is read is kept as a tree
// until the sections have their addresses.
#pragma once

#include <cstdint>
#include <deque>
#include <memory_resource>
#include <optional>
#include <span>
#include <unordered_map>

#include "assembler/scanner.hpp"

namespace synth::assembler {

struct Value {
  static constexpr int plain = -1, deferred = -2;
  static constexpr int half = -3;  // plain, and the result of @l or the like

  std::int64_t number = 0;  // an offset in the section, or a deferred value's node
  int section = plain;

  [[nodiscard]] bool is_plain() const { return section == plain || section == half; }
};

/// A value's last form.
struct Resolved {
  std::int64_t number = 0;
  int addresses = 0;         // 1 for an address; 0 for a number, or a distance between addresses
  bool uses_origin = false;  // though it is no longer an address
  bool is_half = false;      // 16 bits from @l and the like, which fit a signed field too
};

class Expressions {
 public:
  /// With `condition_names`, lt, gt, eq, so, un and cr0 to cr7 are numbers.
  Value parse(Scanner& in, Value here, bool condition_names = false);
  /// An expression whose value must be known now.
  std::int64_t parse_number(Scanner& in, Value here);

  void define_label(std::string_view name, Value place, Scanner& in);
  void assign(std::string_view name, Value value, Scanner& in);
  [[nodiscard]] bool is_defined(std::string_view name) const;

  /// Call once, before `resolve`.
  void place_sections(std::vector<std::int64_t> addresses, std::int64_t toc);
  Resolved resolve(Value value, Position position) { return resolve(value, position, 0); }
  /// The labels that are not local, with their addresses.
  std::vector<std::pair<std::string, std::uint64_t>> labels();

  enum class Op : std::uint8_t;

 private:
  struct Symbol {
    std::optional<Value> value;
    bool is_label = false;
    int early_use = -1;  // the node that stands for uses ahead of the definition
  };
  struct Node {
    Op op;
    Value a{};
    Value b{};
    std::string_view name{};  // of a symbol that is still undefined
    std::optional<Resolved> result{};
  };
  struct Context {
    Scanner& in;
    Value here;
    bool condition_names;
    int depth = 0;
  };

  Value parse_binary(Context& c, int lowest_rank);
  Value parse_operand(Context& c);
  Value parse_digits(Context& c);
  Value parse_name(Context& c);
  Value parse_modifiers(Context& c, Value value);
  Value use(Symbol& symbol, std::string_view name);
  void define(Symbol& symbol, Value value);
  Value combine(Op op, Value a, Value b, Scanner& in);
  Resolved resolve(Value value, Position position, int depth);

  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<std::string_view, Symbol> symbols_{&arena_};
  std::vector<std::pair<std::string_view, Value>> labels_;  // but for the local ones
  /// For each numeric label, the last one defined and the one to come.
  std::unordered_map<std::string_view, std::pair<std::optional<Value>, Symbol>> numeric_;
  std::deque<Node> nodes_;
  std::vector<std::int64_t> addresses_;
  std::int64_t toc_ = 0;
};

}  // namespace synth::assembler
