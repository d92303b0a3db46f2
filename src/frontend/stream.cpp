#include "synth/kernel/stream.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "frontend/finish.hpp"
#include "frontend/operands.hpp"
#include "kernel/arrays.hpp"
#include "kernel/control.hpp"
#include "kernel/storage.hpp"
#include "support/source_files.hpp"
#include "synth/support/error.hpp"

namespace synth {
namespace {

Expr worker_value(const std::shared_ptr<kernel::Recorder>& recorder, kernel::Op op) {
  kernel::Recorder& r = recorder->at({});
  return Expr({recorder, r.weaken(r.worker_value(op).id())});
}

}  // namespace

Stream::Stream(Isa isa) : recorder_(std::make_shared<kernel::Recorder>(isa)) {}

Stream::Stream(object::Program program) : Stream(program.isa) {
  program_ = base_ = std::make_shared<object::Program>(std::move(program));
  program_revision_ = recorder_->revision();
  base_words_ = static_cast<int>(base_->words.size());
}

Isa Stream::isa() const { return recorder_->tree.isa; }

int Stream::add(const Instruction& instruction, Where where) {
  return base_words_ + recorder_->add_instruction(instruction, where);
}

Label Stream::label(std::string name, Where where) {
  return recorder_->at(where).add_label(std::move(name));
}

void Stream::bind(Label label, Where where) { recorder_->at(where).bind(label); }

Expr Stream::param(std::string name, DType dtype, Where where) {
  kernel::Recorder& r = recorder_->at(where);
  const int index = r.add_parameter({std::move(name), dtype});
  const Type passed{dtype == DType::boolean ? DType::uint8 : dtype};
  return Expr(
      {recorder_,
       kernel::Node(r, r.declare({.op = kernel::Op::parameter, .type = passed, .number = index}))
           .as(dtype)
           .id()});
}

Array Stream::array(std::string name, DType dtype, int ndim, Where where) {
  return Array(
      {recorder_, kernel::add_array(recorder_->at(where), {std::move(name), dtype, ndim})});
}

Array Stream::array(ArrayView bound, Where where) {
  kernel::Recorder& r = recorder_->at(where);
  for (std::size_t i = 0; i < r.arrays.size(); ++i) {
    const kernel::ArrayInfo& known = r.arrays[i];
    if (known.parameter == kernel::none || known.root != static_cast<int>(i) ||
        !known.in_main_memory)
      continue;
    const auto& view = r.tree.signature.parameters[known.parameter].bound;
    if (view && view->is_same(bound)) return Array({recorder_, known.root});
  }
  const auto name = fmt::format("<parameter {}, bound at line {}>",
                                r.tree.signature.parameters.size(), r.where.line);
  const DType dtype = bound.dtype;
  const auto rank = static_cast<int>(bound.axes.size());
  return Array(
      {recorder_, kernel::add_array(
                      r, {.name = name, .dtype = dtype, .rank = rank, .bound = std::move(bound)})});
}

Array Stream::local_array(const std::string& name, DType dtype,
                          const std::vector<std::int64_t>& shape, Where where) {
  const int array = kernel::add_local_array(recorder_->at(where), name, dtype, shape);
  kernel::fill_local_array(*recorder_, array, {});
  return Array({recorder_, array});
}

Array Stream::local_array(const std::string& name, const ArrayView& contents, Where where) {
  std::vector<std::int64_t> shape;
  for (const ArrayView::Axis& axis : contents.axes)
    shape.push_back(static_cast<std::int64_t>(axis.extent));
  const int array = kernel::add_local_array(recorder_->at(where), name, contents.dtype, shape);
  kernel::fill_local_array(*recorder_, array, contents.elements());
  return Array({recorder_, array});
}

Expr Stream::rank() { return worker_value(recorder_, kernel::Op::rank); }

Expr Stream::n_workers() { return worker_value(recorder_, kernel::Op::workers); }

Expr Stream::stage(const Term& term) {
  kernel::Recorder& r = recorder_->at(term.where);
  return Expr({recorder_, r.offer(r.operand(term))});
}

std::shared_ptr<const object::Program> Stream::program() const {
  if (program_revision_ != recorder_->revision()) {
    kernel::check_complete(*recorder_);
    const kernel::Tree& tree = recorder_->tree;
    program_ = std::make_shared<object::Program>(
        base_ ? codegen::extend(*base_, tree)
              : frontend::finish(
                    tree, optimizes_ ? codegen::Optimize::generated : codegen::Optimize::nothing));
    program_revision_ = recorder_->revision();
  }
  return program_;
}

void Stream::set_optimize(bool optimize) {
  if (std::exchange(optimizes_, optimize) != optimize && !base_) recorder_->at({});
}

std::vector<std::uint32_t> Stream::words() const { return program()->words; }

std::string Stream::listing(bool source) const {
  return source ? object::listing(*program(), SourceFiles()) : object::listing(*program());
}

std::vector<std::pair<Where, std::string>> Stream::take_warnings_by_place() const {
  std::vector<std::pair<Where, std::string>> warnings;
  for (const Where where : recorder_->take_unused())
    warnings.emplace_back(where, kernel::Recorder::unused_warning);
  if (!program_ || std::exchange(warned_revision_, program_revision_) == program_revision_)
    return warnings;
  for (const object::Remark& remark : program_->remarks) {
    if (remark.is_warning) warnings.emplace_back(remark.where, remark.text);
  }
  return warnings;
}

std::vector<std::string> Stream::take_warnings() const {
  std::vector<std::string> warnings;
  for (const auto& [where, text] : take_warnings_by_place()) warnings.push_back(where.prefix(text));
  return warnings;
}

std::string Stream::report() const {
  std::vector<object::Remark> remarks = program()->remarks;
  std::ranges::stable_sort(remarks, {}, [](const object::Remark& each) { return each.where.line; });
  std::string text;
  for (const object::Remark& remark : remarks) text += remark.where.prefix(remark.text) + "\n";
  return text;
}

spu::InstructionStream Stream::on_spus() const {
  const auto spus = program()->on_spus;
  if (!spus) throw ValueError("only an offloaded kernel has a part on the SPUs");
  return spu::InstructionStream(Stream(*spus));
}

void Stream::cache(const Array& array, int sets, Where where) {
  kernel::Recorder& r = frontend::on_an_spu(*recorder_, where, "a software cache");
  frontend::require_own(r, array.handle());
  const kernel::ArrayInfo& info = kernel::info_of(r, array.handle().id);
  if (!info.in_main_memory || info.parameter < 0 || info.space == 0)
    r.fail("only an array that is an argument, or bound to the kernel, can be cached");
  if (r.tree.accesses > 0) r.fail("arrays must be cached before any is used");
  if (std::ranges::any_of(r.tree.spaces, &kernel::SpaceInfo::is_cached) &&
      sets != r.tree.cache_sets)
    r.fail(fmt::format("the kernel's one cache has {} sets already", r.tree.cache_sets));
  r.tree.cache_sets = frontend::checked_sets(sets);
  r.tree.spaces[info.space - kernel::first_array_space].is_cached = true;
}

const std::map<std::string, std::uint64_t>& Stream::symbols() const {
  return (base_ ? base_ : program())->symbols;
}

}  // namespace synth
