// Whatever its words, a program ends in a result, a fault or a time-out, and stays in its memory.
#include <fmt/core.h>

#include <random>

#include "isa/table.hpp"
#include "object/program.hpp"
#include "testing.hpp"

namespace synth::testing {
namespace {

using Words = std::vector<std::uint32_t>;

class Generator {
 public:
  Generator(Isa isa, std::uint64_t seed) : isa_(isa), random_(seed) {}

  /// Purely random words seldom get far, so most programs mix in some that do.
  Words program() {
    const auto noise = below(4) == 0 ? 1 : 12;
    const auto length = 4U << below(6);
    while (words_.size() < length) {
      if (below(noise) == 0) {
        words_.push_back(word());
      } else if (below(2) == 0) {
        add_legal_word();
      } else {
        isa_ == Isa::spu ? add_channel_use() : add_access();
      }
    }
    if (isa_ == Isa::ppc)
      add(below(16) == 0 ? ppc::b(-4 * static_cast<int>(below(4))) : ppc::blr());
    return words_;
  }

 private:
  std::uint32_t word() { return static_cast<std::uint32_t>(random_()); }
  std::uint32_t below(std::uint32_t limit) { return word() % limit; }
  std::uint32_t one_of(std::initializer_list<std::uint32_t> values) {
    return values.begin()[below(values.size())];
  }
  void add(const Instruction& instruction) { words_.push_back(instruction.word()); }

  void add_legal_word() {
    const auto rows = isa::rows(isa_);
    const isa::Row& row = rows[below(rows.size())].base();
    std::uint32_t made = row.encoding.bits;
    for (const isa::Field* field : row.operands())
      made = field->layout.insert(made, field->layout.extract(word()));
    words_.push_back(made);
  }

  std::uint32_t spu_offset() {
    return one_of({0, 0x3FFF0, 0x43004, 0x43008, 0x4300C, 0x43010, 0x43014, 0x4322C, 0x44004,
                   0x4400C, 0x4401C, 0x44034, 0x5400C}) +
           below(2) * spu::spu_spacing;
  }

  void write(int channel, std::uint32_t value) {
    add(spu::ilhu(2, value >> 16));
    add(spu::iohl(2, value & 0xFFFF));
    add(spu::wrch(channel, 2));
  }

  void add_channel_use() {
    if (below(3) == 0)
      return write(one_of({1, 2, 7, 9, 22, 23, 26, 28}), below(8) == 0 ? word() : below(3));
    if (below(8) == 0) return add(spu::rdch(4, one_of({0, 8, 24, 25, 27})));
    const bool to_peer = below(3) == 0;
    const std::uint32_t low = to_peer ? spu::first_local_store + spu_offset() : 16 * below(20);
    write(spu::MFC_LSA, one_of({0, 0x1000, 0x3FFF0}) + low % 16);
    write(spu::MFC_EAH, to_peer ? 0 : 0x100 * (1 + below(2)));
    write(spu::MFC_EAL, low);
    write(spu::MFC_Size, to_peer ? 4 : one_of({0, 4, 8, 16, 32, 128}));
    write(spu::MFC_Cmd,
          one_of({0x20, 0x21, 0x22, 0x24, 0x40, 0x42, 0x44, 0x89, 0xB0, 0xB4, 0xB8, 0xC0, 0xD0}));
  }

  void add_access() {
    const bool to_peer = below(2) == 0;
    const std::uint32_t address = spu::first_local_store + spu_offset();
    add(ppc::li(9, to_peer ? 0 : static_cast<int>(below(330)) - 8));
    add(to_peer ? ppc::oris(9, 9, address >> 16) : ppc::add(9, 9, 3 + below(2)));
    add(ppc::ori(9, 9, to_peer ? address & 0xFFFF : 0));
    add(ppc::li(10, one_of({0, 1, 16, 0x20, 0x48})));
    words_.push_back(one_of({ppc::lwzx(10, 0, 9).word(), ppc::stwx(10, 0, 9).word(),
                             ppc::stwx(10, 0, 9).word(), ppc::lwarx(10, 0, 9).word(),
                             ppc::stwcx_rc(10, 0, 9).word(), vmx::stvx(0, 0, 9).word()}));
  }

  Isa isa_;
  std::mt19937_64 random_;
  Words words_;
};

Stream stream_of(Isa isa, Words words) {
  const std::size_t size = words.size();
  return Stream(object::Program{.isa = isa,
                                .words = std::move(words),
                                .text_words = size,
                                .signature = object::hand_written()});
}

}  // namespace

TEST_CASE("random words never hurt the host") {
  const Isa isa = GENERATE(Isa::ppc, Isa::spu);
  const auto silence = [](int /*file*/, std::string_view /*text*/) {};
  // Random programs race, which on several host threads is no fault of ours.
  const std::array processors{
      Processor({.threads = 1, .output = silence}),
      Processor({.engine = Engine::interpreter, .threads = 1, .output = silence}),
      Processor({.check = true, .output = silence}), Processor({.seed = 1, .output = silence})};
  constexpr std::size_t guard = 256, size = 75;
  const std::vector<std::uint32_t> constants(size, 0x5A5A5A5A);
  std::vector<std::uint32_t> memory(guard + size + guard, 0x5A5A5A5A);
  std::array<std::uint64_t, 3> outcomes{};
  const std::uint64_t first = setting("SYNTH_FIRST_SEED", 0);
  const std::uint64_t count = 10 * setting("SYNTH_RANDOM_PROGRAMS", 1500);
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    Group group(processors[seed % processors.size()]);
    group.add(stream_of(isa, Generator(isa, seed).program()), {},
              std::span(memory).subspan(guard, size), std::span(constants));
    group.add(stream_of(Isa::spu, Generator(Isa::spu, ~seed).program()), {.start = false});
    try {
      group.run(std::chrono::microseconds(300));
      ++outcomes[0];
    } catch (const Fault&) {
      ++outcomes[1];
    } catch (const TimeoutError&) {
      ++outcomes[2];
    }
  }
  fmt::print("{} results, {} faults, {} time-outs\n", outcomes[0], outcomes[1], outcomes[2]);
  std::fill_n(&memory[guard], size, constants[0]);
  CHECK(std::ranges::count(memory, 0x5A5A5A5A) == std::ssize(memory));
  CHECK(std::ranges::count(constants, 0x5A5A5A5A) == size);
  CHECK(outcomes[0] > 0);
  CHECK(outcomes[1] > 0);
}

}  // namespace synth::testing
