#include "jit/x86/features.hpp"

#include <cstdlib>

namespace synth::jit::x86 {
namespace {

namespace Inst = asmjit::x86::Inst;
using ByLane = std::array<asmjit::InstId, static_cast<std::size_t>(Lane::count)>;

#define SYNTH_ANY_SIGN(b, w, d, q) b, w, d, q, b, w, d, q

ByLane avx2_instructions(Op op) {
  switch (op) {
    case Op::add:
      return {SYNTH_ANY_SIGN(Inst::kIdVpaddb, Inst::kIdVpaddw, Inst::kIdVpaddd, Inst::kIdVpaddq),
              Inst::kIdVaddps, Inst::kIdVaddpd};
    case Op::sub:
      return {SYNTH_ANY_SIGN(Inst::kIdVpsubb, Inst::kIdVpsubw, Inst::kIdVpsubd, Inst::kIdVpsubq),
              Inst::kIdVsubps, Inst::kIdVsubpd};
    case Op::mul:
      return {SYNTH_ANY_SIGN(0, Inst::kIdVpmullw, Inst::kIdVpmulld, 0), Inst::kIdVmulps,
              Inst::kIdVmulpd};
    case Op::div: return {SYNTH_ANY_SIGN(0, 0, 0, 0), Inst::kIdVdivps, Inst::kIdVdivpd};
    case Op::min:
      return {Inst::kIdVpminub, Inst::kIdVpminuw, Inst::kIdVpminud, 0,
              Inst::kIdVpminsb, Inst::kIdVpminsw, Inst::kIdVpminsd, 0,
              Inst::kIdVminps,  Inst::kIdVminpd};
    case Op::max:
      return {Inst::kIdVpmaxub, Inst::kIdVpmaxuw, Inst::kIdVpmaxud, 0,
              Inst::kIdVpmaxsb, Inst::kIdVpmaxsw, Inst::kIdVpmaxsd, 0,
              Inst::kIdVmaxps,  Inst::kIdVmaxpd};
    case Op::add_saturated:
      return {Inst::kIdVpaddusb, Inst::kIdVpaddusw, 0, 0, Inst::kIdVpaddsb, Inst::kIdVpaddsw};
    case Op::sub_saturated:
      return {Inst::kIdVpsubusb, Inst::kIdVpsubusw, 0, 0, Inst::kIdVpsubsb, Inst::kIdVpsubsw};
    case Op::average: return {Inst::kIdVpavgb, Inst::kIdVpavgw};
    case Op::shl: return {SYNTH_ANY_SIGN(0, 0, Inst::kIdVpsllvd, Inst::kIdVpsllvq)};
    case Op::shr: return {0, 0, Inst::kIdVpsrlvd, Inst::kIdVpsrlvq, 0, 0, Inst::kIdVpsravd};
    case Op::eq:
      return {SYNTH_ANY_SIGN(Inst::kIdVpcmpeqb, Inst::kIdVpcmpeqw, Inst::kIdVpcmpeqd,
                             Inst::kIdVpcmpeqq)};
    case Op::gt:
      return {
          0, 0, 0, 0, Inst::kIdVpcmpgtb, Inst::kIdVpcmpgtw, Inst::kIdVpcmpgtd, Inst::kIdVpcmpgtq};
    case Op::shuffle: return {Inst::kIdVpshufb};
    default: return {};
  }
}

ByLane avx512_instructions(Op op) {
  switch (op) {
    case Op::shl: return {SYNTH_ANY_SIGN(0, Inst::kIdVpsllvw, 0, 0)};
    case Op::shr: return {0, Inst::kIdVpsrlvw, 0, 0, 0, Inst::kIdVpsravw, 0, Inst::kIdVpsravq};
    case Op::rotl: return {SYNTH_ANY_SIGN(0, 0, Inst::kIdVprolvd, Inst::kIdVprolvq)};
    case Op::mul: return {SYNTH_ANY_SIGN(0, 0, 0, Inst::kIdVpmullq)};
    case Op::min: return {0, 0, 0, Inst::kIdVpminuq, 0, 0, 0, Inst::kIdVpminsq};
    case Op::max: return {0, 0, 0, Inst::kIdVpmaxuq, 0, 0, 0, Inst::kIdVpmaxsq};
    case Op::leading_zeros: return {SYNTH_ANY_SIGN(0, 0, Inst::kIdVplzcntd, Inst::kIdVplzcntq)};
    default: return {};
  }
}

const asmjit::CpuFeatures::X86& cpu() { return asmjit::CpuInfo::host().features().x86(); }

}  // namespace

bool has_baseline() {
  static const bool has =
      cpu().hasAVX2() && cpu().hasFMA() && cpu().hasBMI() && cpu().hasBMI2() && cpu().hasLZCNT();
  return has;
}

bool has_avx512() {
  static const bool has = cpu().hasAVX512_F() && cpu().hasAVX512_VL() && cpu().hasAVX512_BW() &&
                          cpu().hasAVX512_CD() && cpu().hasAVX512_DQ() &&
                          std::getenv("SYNTH_NO_AVX512") == nullptr;
  return has;
}

asmjit::InstId lane_instruction(Op op, Lane lane) {
  if (op == Op::and_) return Inst::kIdVpand;
  if (op == Op::or_) return Inst::kIdVpor;
  if (op == Op::xor_) return Inst::kIdVpxor;
  const auto index = static_cast<std::size_t>(lane);
  const asmjit::InstId id = avx2_instructions(op)[index];
  return id == 0 && has_avx512() ? avx512_instructions(op)[index] : id;
}

asmjit::InstId broadcast_instruction(Lane lane) {
  constexpr std::array ids{Inst::kIdVpbroadcastb, Inst::kIdVpbroadcastw, Inst::kIdVpbroadcastd,
                           Inst::kIdVpbroadcastq};
  return ids[std::countr_zero(static_cast<unsigned>(prim::size_of(lane)))];
}

std::optional<u64> uniform_count(const Instr& count, Lane lane) {
  if (count.form != Form::constant) return std::nullopt;
  const V128 repeated = prim::evaluate_scalar(Op::splat, lane, count.scalar(), 0, 0);
  if (repeated != count.constant) return std::nullopt;
  const int spare = 64 - 8 * prim::size_of(lane);
  return std::min<u64>(count.scalar() << spare >> spare, 64);
}

asmjit::InstId shift_instruction(Op op, Lane lane) {
  constexpr ByLane left{SYNTH_ANY_SIGN(0, Inst::kIdVpsllw, Inst::kIdVpslld, Inst::kIdVpsllq)};
  constexpr ByLane right{0, Inst::kIdVpsrlw, Inst::kIdVpsrld, Inst::kIdVpsrlq,
                         0, Inst::kIdVpsraw, Inst::kIdVpsrad};
  if (op != Op::shl && op != Op::shr) return 0;
  return (op == Op::shl ? left : right)[static_cast<std::size_t>(lane)];
}

int apply_truth_table(int table, int a, int b, int c) {
  int result = 0;
  for (int row = 0; row < 8; ++row) {
    const auto bit = [row](int column) { return (column >> row) & 1; };
    result |= ((table >> (4 * bit(a) + 2 * bit(b) + bit(c))) & 1) << row;
  }
  return result;
}

}  // namespace synth::jit::x86
