#include "isa/syntax.hpp"
#include "testing.hpp"

namespace synth::testing {

TEST_CASE("no word matches two rows") {
  const auto rows = isa::rows(GENERATE(Isa::ppc, Isa::spu));
  std::string clashes;
  for (const isa::Row& a : rows) {
    for (const isa::Row& b : rows.first(a.index())) {
      const bool clash =
          ((a.encoding.bits ^ b.encoding.bits) & a.encoding.mask & b.encoding.mask) == 0;
      if (clash && !a.alias && !b.alias) clashes += a.mnemonic() + "/" + b.mnemonic() + " ";
    }
  }
  INFO(clashes);
  CHECK(clashes.empty());
}

TEST_CASE("typed mnemonics encode") {
  CHECK(ppc::addi(ppc::r3, 0, 31).word() == 0x3860001F);
  CHECK(ppc::lwz(ppc::r3, 8, ppc::r4).word() == 0x80640008);
  CHECK(ppc::cmpwi(ppc::r3, 0).word() == ppc::cmpwi(ppc::cr0, ppc::r3, 0).word());
  CHECK(vmx::vmaddfp(vmx::v1, vmx::v2, vmx::v3, vmx::v4).word() == 0x102220EE);
  CHECK(spu::il(spu::r3, 1).word() == 0x40800083);
  CHECK(ppc::lwz(3, 8, 4).str() == "lwz %r3,8(%r4)");
}

TEST_CASE("a register of the wrong kind does not compile") {
  STATIC_REQUIRE(std::is_invocable_v<decltype(ppc::addi), ppc::Gpr, int, int>);
  STATIC_REQUIRE_FALSE(std::is_invocable_v<decltype(ppc::addi), ppc::Gpr, ppc::Gpr, ppc::Gpr>);
  STATIC_REQUIRE_FALSE(std::is_invocable_v<decltype(ppc::addi), ppc::Fpr, int, int>);
}

TEST_CASE("an operand that does not fit is refused") {
  CHECK_ERROR(SynthesisError, ppc::addi(3, 3, 40000),
              "addi: operand 3 (SI) is 40000, outside -32768..32767");
  CHECK_ERROR(SynthesisError, ppc::addi(3, 3, ~std::uint64_t{0}), "outside -32768..32767");
  CHECK_ERROR(SynthesisError, spu::ai(3, 3, 1000), "outside -512..511");
  CHECK_ERROR(SynthesisError, ppc::ld(3, 6, 1), "not a multiple of 4");
  CHECK_ERROR(SynthesisError, ppc::lwzu(3, 4, 3), "must differ");
}

TEST_CASE("a word that no row encodes is listed as data") {
  CHECK(isa::disassemble(Isa::ppc, 0x00000001U) == ".long 0x00000001");
}

}  // namespace synth::testing
