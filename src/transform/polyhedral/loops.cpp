#include "transform/polyhedral/loops.hpp"

#include "transform/polyhedral/plan.hpp"

namespace synth::transform::polyhedral {
namespace {

std::string name_in(const isl::ast_expr& expr) { return expr.as<isl::ast_expr_id>().id().name(); }

}  // namespace

LoopWriter::LoopWriter(Builder& b, DType dtype, std::function<Node(ValueId)> outer,
                       const std::vector<Node>& coordinates)
    : b_(b), dtype_(dtype), outer_(std::move(outer)) {
  for (std::size_t depth = 0; depth < coordinates.size(); ++depth)
    names_.emplace(coordinate_name(depth), coordinates[depth]);
}

Node LoopWriter::number(const isl::ast_expr& expr) const {
  if (expr.isa<isl::ast_expr_int>())
    return Node::of(b_, dtype_, expr.as<isl::ast_expr_int>().val().num_si());
  if (expr.isa<isl::ast_expr_op>()) return operation(expr.as<isl::ast_expr_op>());
  const std::string name = name_in(expr);
  return name[0] == 'v' ? outer_(number_in(name)).as(dtype_) : names_.at(name);
}

Node LoopWriter::truth(const isl::ast_expr& expr) const {
  const Node value = number(expr);
  return value.dtype() == DType::boolean ? value : ~value.is(0);
}

Node LoopWriter::operation(const isl::ast_expr_op& expr) const {
  const auto arg = [&](int i) { return number(expr.arg(i)); };
  const auto chain = [&](Op op) {
    const bool is_logic = op == Op::and_ || op == Op::or_;
    Node result = is_logic ? truth(expr.arg(0)) : arg(0);
    for (int i = 1; i < static_cast<int>(expr.n_arg()); ++i)
      result = result.apply(op, is_logic ? truth(expr.arg(i)) : arg(i));
    return result;
  };
  switch (isl_ast_expr_op_get_type(expr.get())) {
    case isl_ast_expr_op_and:
    case isl_ast_expr_op_and_then: return chain(Op::and_);
    case isl_ast_expr_op_or:
    case isl_ast_expr_op_or_else: return chain(Op::or_);
    case isl_ast_expr_op_max: return chain(Op::max);
    case isl_ast_expr_op_min: return chain(Op::min);
    case isl_ast_expr_op_minus: return -arg(0);
    case isl_ast_expr_op_add: return chain(Op::add);
    case isl_ast_expr_op_sub: return chain(Op::sub);
    case isl_ast_expr_op_mul: return chain(Op::mul);
    case isl_ast_expr_op_div:
    case isl_ast_expr_op_fdiv_q:
    case isl_ast_expr_op_pdiv_q: return chain(Op::floor_div);
    case isl_ast_expr_op_pdiv_r:
    case isl_ast_expr_op_zdiv_r: return chain(Op::floor_mod);
    case isl_ast_expr_op_eq: return chain(Op::equal);
    case isl_ast_expr_op_le: return chain(Op::less_equal);
    case isl_ast_expr_op_lt: return chain(Op::less);
    case isl_ast_expr_op_ge: return ~chain(Op::less);
    case isl_ast_expr_op_gt: return ~chain(Op::less_equal);
    default: break;
  }
  const Node condition = truth(expr.arg(0));
  const Node first = arg(1);
  return condition.select(first, arg(2));
}

void LoopWriter::write_loop(const isl::ast_node_for& loop, const Body& body, int vector_depth) {
  const std::string name = name_in(loop.iterator());
  const Node begin = number(loop.init());
  const auto write_body = [&](Node index) {
    names_.insert_or_assign(name, index);
    write(loop.body(), body, vector_depth);
  };
  if (loop.is_degenerate()) return write_body(begin);
  const auto test = loop.cond().as<isl::ast_expr_op>();
  const Node count = number(test.arg(1)) + (test.isa<isl::ast_expr_op_le>() ? 1 : 0) - begin;
  const std::int64_t step = loop.inc().as<isl::ast_expr_int>().val().num_si();
  if (number_in(name) == run_depth_ && step == 1 && loop.body().isa<isl::ast_node_user>()) {
    run_length_ = count;
    when(count > 0, [&] { write_body(begin); });
    return run_length_.reset();
  }
  const bool is_vector = number_in(name) == vector_depth;
  count_to(count, {.step = step, .simd = is_vector ? Loop::Simd::if_possible : Loop::Simd::no},
           [&](Node index, Loop& /*made*/) { write_body(begin + index); });
}

void LoopWriter::write(const isl::ast_node& node, const Body& body, int vector_depth) {
  const auto inner = [&](const isl::ast_node& child) { write(child, body, vector_depth); };
  if (node.isa<isl::ast_node_for>()) {
    write_loop(node.as<isl::ast_node_for>(), body, vector_depth);
  } else if (node.isa<isl::ast_node_block>()) {
    node.as<isl::ast_node_block>().children().foreach (inner);
  } else if (node.isa<isl::ast_node_if>()) {
    const auto branch = node.as<isl::ast_node_if>();
    const Node condition = truth(branch.cond());
    when(condition, [&] { inner(branch.then_node()); });
    if (branch.has_else_node()) when(~condition, [&] { inner(branch.else_node()); });
  } else {
    const auto call = node.as<isl::ast_node_user>().expr().as<isl::ast_expr_op>();
    std::vector<Node> arguments;
    for (int i = 1; i < static_cast<int>(call.n_arg()); ++i)
      arguments.push_back(number(call.arg(i)));
    body(number_in(name_in(call.arg(0))), arguments);
  }
}

void LoopWriter::write_runs(const isl::ast_node& node, int rank,
                            const std::function<void(const std::vector<Node>&, Node)>& run) {
  run_depth_ = rank - 1;
  write(node, [&](int /*statement*/, const std::vector<Node>& first) {
    run(first, run_length_.value_or(first[0].like(1)));
  });
  run_depth_ = none;
}

}  // namespace synth::transform::polyhedral
