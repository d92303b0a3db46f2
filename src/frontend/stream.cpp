#include "synth/kernel/stream.hpp"

#include <algorithm>
#include <utility>

#include "frontend/finish.hpp"
#include "kernel/control.hpp"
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
  for (const auto& [body, where] : std::exchange(recorder_->empty_branches, {}))
    warnings.emplace_back(where, kernel::Recorder::empty_warning);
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

const std::map<std::string, std::uint64_t>& Stream::symbols() const {
  return (base_ ? base_ : program())->symbols;
}

}  // namespace synth
