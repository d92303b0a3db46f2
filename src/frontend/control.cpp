// A stream's branches, loops and subroutines.
#include "kernel/control.hpp"

#include "synth/kernel/subroutines.hpp"

namespace synth {
namespace {

void fill(const Block& block, const std::function<void()>& body) {
  body();
  block.close();
}

}  // namespace

void Block::close() const { kernel::close(body_.recorder->at({}), body_.id); }

void Branch::else_(const std::function<void()>& body, Where where) const {
  fill(c_.open_else(where), body);
}

Block Stream::open_if(const Term& condition) {
  kernel::Recorder& r = recorder_->at(condition.where);
  return Block({recorder_, kernel::open_if(r, r.node(condition))});
}

Block Stream::open_else(Where where) {
  return Block({recorder_, kernel::open_else(recorder_->at(where))});
}

Block Stream::open_single(Where where) {
  return Block({recorder_, kernel::open_single(recorder_->at(where))});
}

Block Stream::open_while(const std::function<Expr()>& condition, Where where) {
  const kernel::BlockId body = kernel::open_while(recorder_->at(where));
  const Expr value = condition();
  kernel::test_while(recorder_->at(where), body, recorder_->node(value));
  return Block({recorder_, body});
}

Branch Stream::if_(const Term& condition, const std::function<void()>& body) {
  fill(open_if(condition), body);
  return Branch(*this);
}

void Stream::while_(const std::function<Expr()>& condition, const std::function<void()>& body,
                    Where where) {
  fill(open_while(condition, where), body);
}

void Stream::single(const std::function<void()>& body, Where where) {
  fill(open_single(where), body);
}

void Stream::mutex(const Element& lock, const std::function<void()>& body, Where where) {
  fill(open_mutex(lock, where), body);
}

void Stream::critical(const std::function<void()>& body, Where where) {
  fill(open_critical(where), body);
}

Block Stream::open_region(Where where) {
  return Block({recorder_, kernel::open_region(recorder_->at(where))});
}

void Stream::region(const std::function<void()>& body, Where where) {
  fill(open_region(where), body);
}

void Stream::break_(Where where) { kernel::leave_loop(recorder_->at(where), true); }

void Stream::continue_(Where where) { kernel::leave_loop(recorder_->at(where), false); }

void Stream::barrier(Where where) { kernel::add_barrier(recorder_->at(where), true); }

void Stream::ret(const Term& result) {
  kernel::Recorder& r = recorder_->at(result.where);
  kernel::ret(r, r.operand(result));
}

Subroutine::Subroutine(Stream& c, std::span<const Type> parameters, const Body& body, Where where) {
  kernel::Recorder& r = c.recorder()->at(where);
  const auto [block, number] = kernel::open_subroutine(r, parameters);
  std::vector<Expr> arguments;
  for (const kernel::VariableId id : r.subroutines[number].parameters)
    arguments.emplace_back(kernel::Handle{c.recorder(), r.read(id)});
  if (const std::optional<Expr> result = body(arguments))
    kernel::set_subroutine_result(r, r.operand({*result, where}));
  kernel::close(r, block);
  handle_ = {c.recorder(), number};
}

std::optional<Expr> Subroutine::call(std::span<const Term> arguments, Where where) const {
  kernel::Recorder& r = handle_.recorder->at(arguments.empty() ? where : arguments[0].where);
  const kernel::ValueId result = kernel::call(r, handle_.id, r.operands(arguments));
  if (result == kernel::none) return std::nullopt;
  return Expr({handle_.recorder, result});
}

}  // namespace synth
