#include "codegen/frame.hpp"

#include <fmt/core.h>

#include "synth/isa/ppc.hpp"
#include "synth/isa/spu.hpp"

namespace synth::codegen {
namespace {

using isa::Kind;
using Code = std::vector<Instruction>;

void check_offset(int offset, int limit) {
  if (offset < limit) return;
  throw SynthesisError(fmt::format(
      "the kernel has so many live values that its stack frame exceeds {} bytes", limit));
}

void append(Code& code, const Code& more) { code.insert(code.end(), more.begin(), more.end()); }

struct Frame {
  Code prologue;
  Code epilogue;
  int size = 0;
};

/// r0 is free at both ends, where it holds no argument and no result.
Frame ppe_frame(int locals, const RegisterSet& written, isa::Effects raw_effects) {
  Frame frame;
  Code saves;
  int offset = object::ppe_frame_header + locals;
  for (const auto& [kind, first] : {std::pair{Kind::vr, 20}, {Kind::gpr, 14}, {Kind::fpr, 14}}) {
    for (int number = first; number < 32; ++number) {
      if (!written[static_cast<int>(kind)][number]) continue;
      append(saves, frame_access(true, {kind, 0, number}, offset, {Kind::gpr, 0, 0}));
      append(frame.epilogue, frame_access(false, {kind, 0, number}, offset, {Kind::gpr, 0, 0}));
      offset += kind == Kind::vr ? 16 : 8;
    }
  }
  const auto& fields = written[static_cast<int>(Kind::cr)];
  const bool saves_cr = fields[2] || fields[3] || fields[4];
  const bool saves_lr = (raw_effects & isa::effect::sets_lr) != 0;
  if (saves_lr) append(frame.prologue, {ppc::mflr(0), ppc::std(0, 16, ppc::sp)});
  if (saves_cr) append(frame.prologue, {ppc::mfcr(0), ppc::stw(0, 8, ppc::sp)});
  if (offset > object::ppe_frame_header || saves_lr) {
    frame.size = (offset + 15) & ~15;
    check_offset(frame.size, 32000);
    frame.prologue.push_back(ppc::stdu(ppc::sp, -frame.size, ppc::sp));
    append(frame.prologue, saves);
    frame.epilogue.push_back(ppc::addi(ppc::sp, ppc::sp, frame.size));
  }
  if (saves_cr) append(frame.epilogue, {ppc::lwz(0, 8, ppc::sp), ppc::mtcrf(0x38, 0)});
  if (saves_lr) append(frame.epilogue, {ppc::ld(0, 16, ppc::sp), ppc::mtlr(0)});
  frame.epilogue.push_back(ppc::blr());
  return frame;
}

/// An SPU kernel is a whole program, so there is no caller to save registers for.
Frame spu_frame(int locals) {
  Frame frame{{}, {spu::stop(object::spu_exit_code)}};
  if (locals == 0) return frame;
  frame.size = object::spu_frame_header + locals;
  check_offset(frame.size, 8192);
  frame.prologue = {spu::stqd(spu::sp, -frame.size, spu::sp), spu::il(spu::r2, -frame.size),
                    spu::a(spu::sp, spu::sp, spu::r2)};
  return frame;
}

}  // namespace

Code frame_access(bool store, Reg reg, int offset, Reg index) {
  check_offset(offset, reg.kind == Kind::spu ? 8192 : 32000);
  switch (reg.kind) {
    case Kind::gpr: return {(store ? ppc::std : ppc::ld)(reg, offset, ppc::sp)};
    case Kind::fpr: return {(store ? ppc::stfd : ppc::lfd)(reg, offset, ppc::sp)};
    case Kind::vr:
      return {ppc::li(index, offset), (store ? vmx::stvx : vmx::lvx)(reg, ppc::sp, index)};
    default: return {(store ? spu::stqd : spu::lqd)(reg, offset, spu::sp)};
  }
}

int add_frame(MachineCode& code, const RegisterSet& written, isa::Effects raw_effects) {
  const Frame frame = code.isa == Isa::ppc ? ppe_frame(code.frame_size, written, raw_effects)
                                           : spu_frame(code.frame_size);
  for (Item& item : code.items) {
    if (item.in_caller_frame)
      item.instruction->resolve(1, item.instruction->operand(1) + frame.size);
  }
  std::vector<Item> prologue;
  for (const Instruction& instruction : frame.prologue) prologue.push_back({instruction});
  code.items.insert(code.items.begin(), prologue.begin(), prologue.end());
  for (const Instruction& instruction : frame.epilogue) code.items.push_back({instruction});
  return frame.size;
}

}  // namespace synth::codegen
