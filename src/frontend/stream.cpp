#include "synth/kernel/stream.hpp"

#include <fmt/core.h>

#include "codegen/generate.hpp"

#include "kernel/recorder.hpp"
#include "object/abi.hpp"
#include "transform/passes.hpp"

namespace synth {
namespace {

Expr worker_value(const std::shared_ptr<kernel::Recorder>& recorder, kernel::Op op) {
  kernel::Recorder& r = recorder->at({});
  r.tree.signature.takes_rank = true;
  return Expr({recorder, r.weaken(r.declare({op, {object::size_dtype(r.tree.isa)}}))});
}

}  // namespace

Stream::Stream(Isa isa) : recorder_(std::make_shared<kernel::Recorder>(isa)) {}

Stream::Stream(object::Program program) : Stream(program.isa) {
  program_ = base_ = std::make_shared<object::Program>(std::move(program));
  program_revision_ = recorder_->revision();
}

Isa Stream::isa() const { return recorder_->tree.isa; }

int Stream::add(const Instruction& instruction, Where where) {
  return recorder_->at(where).add_instruction(instruction) +
         (base_ ? static_cast<int>(base_->words.size()) : 0);
}

Label Stream::label(std::string name, Where where) {
  return recorder_->at(where).add_label(std::move(name));
}

void Stream::bind(Label label, Where where) { recorder_->at(where).bind(label); }

Expr Stream::param(std::string name, DType dtype, Where where) {
  const int index = recorder_->at(where).add_parameter({std::move(name), dtype});
  return Expr({recorder_, recorder_->declare(
                              {.op = kernel::Op::parameter, .type = {dtype}, .number = index})});
}

Array Stream::array(std::string name, DType dtype, Where where) {
  return Array({recorder_, recorder_->at(where).add_array({std::move(name), dtype})});
}

Array Stream::array(ArrayView bound, Where where) {
  kernel::Recorder& r = recorder_->at(where);
  if (bound.axes.size() != 1)
    r.fail(fmt::format("a bound array must have 1 dimension, not {}", bound.axes.size()));
  const auto name = fmt::format("<parameter {}, bound at line {}>",
                                r.tree.signature.parameters.size(), r.where.line);
  const DType dtype = bound.dtype;
  return Array({recorder_, r.add_array({.name = name, .dtype = dtype, .bound = std::move(bound)})});
}

Expr Stream::rank() { return worker_value(recorder_, kernel::Op::rank); }

Expr Stream::n_workers() { return worker_value(recorder_, kernel::Op::workers); }

void Stream::ret(const Term& result) { recorder_->at(result.where).ret(result); }

Expr Stream::stage(const Term& term) {
  return Expr({recorder_, recorder_->at(term.where).operand(term)});
}

std::shared_ptr<const object::Program> Stream::program() const {
  if (program_revision_ != recorder_->revision()) {
    recorder_->check_complete();
    const kernel::Tree& tree = recorder_->tree;
    program_ = std::make_shared<object::Program>(base_ ? codegen::extend(*base_, tree)
                                                 : tree.is_generated()
                                                     ? codegen::generate(transform::lower(tree))
                                                     : codegen::generate(tree));
    program_revision_ = recorder_->revision();
  }
  return program_;
}

std::vector<std::uint32_t> Stream::words() const { return program()->words; }

std::string Stream::listing() const { return object::listing(*program()); }

const std::map<std::string, std::uint64_t>& Stream::symbols() const {
  return (base_ ? base_ : program())->symbols;
}

}  // namespace synth
