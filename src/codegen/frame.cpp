// From the bottom up, the PPE's frame has the ABI's header, scratch and spills, saved registers and
// local arrays. An SPU kernel is a whole program: it saves nothing, and spills to fixed addresses.
#include "codegen/frame.hpp"

#include "object/abi.hpp"
#include "synth/isa/ppc.hpp"
#include "synth/isa/spu.hpp"

namespace synth::codegen {
namespace {

using isa::Kind;
using Code = std::vector<Instruction>;

/// Free at both ends of a kernel, where it holds no argument and no result.
constexpr Reg spare{Kind::gpr, 0, 0};

void append(Code& code, const Code& more) { code.insert(code.end(), more.begin(), more.end()); }

Code load_number(Reg to, int number) {
  return fits_16(number) ? Code{ppc::li(to, number)}
                         : Code{ppc::lis(to, number >> 16), ppc::ori(to, to, number & 0xFFFF)};
}

Code frame_access(bool store, Reg reg, int offset, Reg index) {
  const auto displaced = [&](auto put, auto get) {
    return Code{store ? put(reg, offset, ppc::sp) : get(reg, offset, ppc::sp)};
  };
  const auto indexed = [&](auto put, auto get) {
    Code code = load_number(index, offset);
    code.push_back(store ? put(reg, ppc::sp, index) : get(reg, ppc::sp, index));
    return code;
  };
  if (reg.kind == Kind::vr) return indexed(vmx::stvx, vmx::lvx);
  if (reg.kind == Kind::gpr)
    return fits_16(offset) ? displaced(ppc::std, ppc::ld) : indexed(ppc::stdx, ppc::ldx);
  return fits_16(offset) ? displaced(ppc::stfd, ppc::lfd) : indexed(ppc::stfdx, ppc::lfdx);
}

struct Frame {
  Code prologue;
  Code epilogue;
  int size = 0;
};

Frame ppe_frame(int spills, const RawUsage& used, bool saves_lr, int local_arrays) {
  Frame frame;
  Code saves;
  int offset = object::ppe_frame_header + spills;
  for (const auto& [kind, first] : {std::pair{Kind::vr, 20}, {Kind::gpr, 14}, {Kind::fpr, 14}}) {
    for (int number = first; number < 32; ++number) {
      if (!used.writes(kind, number)) continue;
      append(saves, frame_access(true, {kind, 0, number}, offset, spare));
      append(frame.epilogue, frame_access(false, {kind, 0, number}, offset, spare));
      offset += kind == Kind::vr ? 16 : 8;
    }
  }
  const bool saves_cr =
      used.writes(Kind::cr, 2) || used.writes(Kind::cr, 3) || used.writes(Kind::cr, 4);
  if (saves_lr) append(frame.prologue, {ppc::mflr(0), ppc::std(0, 16, ppc::sp)});
  if (saves_cr) append(frame.prologue, {ppc::mfcr(0), ppc::stw(0, 8, ppc::sp)});
  if (offset + local_arrays > object::ppe_frame_header || saves_lr) {
    frame.size = (offset + local_arrays + 15) & ~15;
    const bool near = fits_16(frame.size);
    if (!near) append(frame.prologue, load_number(spare, -frame.size));
    frame.prologue.push_back(near ? ppc::stdu(ppc::sp, -frame.size, ppc::sp)
                                  : ppc::stdux(ppc::sp, ppc::sp, spare));
    append(frame.prologue, saves);
    frame.epilogue.push_back(near ? ppc::addi(ppc::sp, ppc::sp, frame.size)
                                  : ppc::ld(ppc::sp, 0, ppc::sp));
  }
  if (saves_cr) append(frame.epilogue, {ppc::lwz(0, 8, ppc::sp), ppc::mtcrf(0x38, 0)});
  if (saves_lr) append(frame.epilogue, {ppc::ld(0, 16, ppc::sp), ppc::mtlr(0)});
  frame.epilogue.push_back(ppc::blr());
  return frame;
}

}  // namespace

Code spill_access(const MachineCode& code, bool store, Reg reg, int offset, Reg index) {
  if (code.isa == Isa::ppc)
    return frame_access(store, reg, object::ppe_frame_header + offset, index);
  const int address = code.spill_top - 16 - offset;
  if (address < 0)
    throw SynthesisError("the kernel has so many live values that they do not fit the local store");
  return {store ? spu::stqa(reg, address) : spu::lqa(reg, address)};
}

int add_frame(MachineCode& code, const RawUsage& used, bool saves_lr, int local_arrays) {
  const Frame frame = code.isa == Isa::ppc
                          ? ppe_frame(code.spill_size, used, saves_lr, local_arrays)
                          : Frame{{}, {spu::stop(object::spu_exit_code)}};
  std::vector<Item> prologue;
  for (const Instruction& instruction : frame.prologue) prologue.push_back({instruction});
  code.items.insert(code.items.begin(), prologue.begin(), prologue.end());
  for (const Instruction& instruction : frame.epilogue) code.items.push_back({instruction});
  return frame.size;
}

}  // namespace synth::codegen
