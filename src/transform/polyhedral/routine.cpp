#include "transform/polyhedral/routine.hpp"

namespace synth::transform::polyhedral {
namespace {

constexpr int first_routine = 1 << 23;

}  // namespace

Routine::Routine(Builder& b, std::size_t arity,
                 const std::function<void(const std::vector<Node>&)>& body)
    : b_(&b), number_(first_routine + static_cast<int>(b.tree.blocks.size())) {
  while (parameters_.size() < arity) parameters_.emplace_back(Node::of(b, DType::int32, 0));
  b.add(Subroutine{number_, b.nested([&] {
                     std::vector<Node> given;
                     for (const Cell& each : parameters_) given.push_back(*each);
                     body(given);
                   })});
}

void Routine::operator()(const std::vector<Node>& arguments) const {
  for (std::size_t i = 0; i < arguments.size(); ++i) parameters_[i].set(arguments[i]);
  b_->add(Call{number_});
}

}  // namespace synth::transform::polyhedral
