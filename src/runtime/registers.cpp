#include "runtime/registers.hpp"

#include <fmt/core.h>

#include "synth/support/error.hpp"

namespace synth::runtime {
namespace {

namespace slot = machine::slot;
using machine::State;

/// A register whose bits are spread over slots, each with its shift and its mask.
struct Fields {
  struct Field {
    machine::IntSlot slot;
    int shift = 0;
    u64 mask = ~u64{0};
  };
  std::vector<Field> parts;

  [[nodiscard]] u64 get(const State& state) const {
    u64 value = 0;
    for (const Field& part : parts) value |= state[part.slot] << part.shift;
    return value;
  }
  void set(State& state, u64 value) const {
    for (const Field& part : parts) state[part.slot] = (value >> part.shift) & part.mask;
  }
};

struct Float {
  machine::VecSlot slot;

  [[nodiscard]] double get(const State& state) const { return state[slot].lanes<f64>()[0]; }
  void set(State& state, double value) const { state[slot] = V128::all(value); }
};

struct Vector {
  machine::VecSlot slot;

  [[nodiscard]] Quadword get(const State& state) const { return state[slot].lanes<u32>(); }
  void set(State& state, const Quadword& value) const { state[slot] = V128::from(value); }
};

using Layout = std::map<std::string, std::variant<Fields, Float, Vector>, std::less<>>;

Layout layout_of(Isa isa) {
  Layout layout;
  if (isa == Isa::spu) {
    for (int n = 0; n < 128; ++n) layout[fmt::format("r{}", n)] = Vector{slot::spu(n)};
    layout["srr0"] = Fields{{{slot::srr0, 0, machine::spu_pc_mask}}};
    return layout;
  }
  Fields cr;
  for (int n = 0; n < 32; ++n) {
    layout[fmt::format("r{}", n)] = Fields{{{slot::gpr(n)}}};
    layout[fmt::format("f{}", n)] = Float{slot::fpr(n)};
    layout[fmt::format("v{}", n)] = Vector{slot::vr(n)};
    cr.parts.push_back({slot::cr_bit(n), 31 - n, 1});
  }
  layout["cr"] = cr;
  layout["lr"] = Fields{{{slot::lr}}};
  layout["ctr"] = Fields{{{slot::ctr}}};
  layout["xer"] =
      Fields{{{slot::so, 31, 1}, {slot::ov, 30, 1}, {slot::ca, 29, 1}, {slot::xer_count, 0, 127}}};
  return layout;
}

const Layout& layout(Isa isa) {
  static const auto* const layouts = new std::array{layout_of(Isa::ppc), layout_of(Isa::spu)};
  return (*layouts)[isa == Isa::ppc ? 0 : 1];
}

std::string lacks(Isa isa, std::string_view name) {
  return fmt::format("{} has no register '{}'", isa == Isa::spu ? "an SPU" : "a PPE thread", name);
}

RegisterValue value_at(const Layout::mapped_type& place, const State& state) {
  return std::visit([&](const auto& own) { return RegisterValue(own.get(state)); }, place);
}

}  // namespace

RegisterValue read_register(Isa isa, const State& state, std::string_view name) {
  if (name == "fpscr")
    return isa == Isa::spu ? RegisterValue(state.fpscr.lanes<u32>()) : u64{state.fpscr.words[0]};
  const auto found = layout(isa).find(name);
  if (found == layout(isa).end()) throw ValueError(lacks(isa, name));
  return value_at(found->second, state);
}

Registers read_registers(const machine::Core& core) {
  Registers registers{{"fpscr", read_register(core, "fpscr")}};
  for (const auto& [name, place] : layout(core.isa))
    registers.emplace_hint(registers.end(), name, value_at(place, core.state));
  return registers;
}

bool have_same_bits(const RegisterValue& a, const RegisterValue& b) {
  const auto* x = std::get_if<double>(&a);
  const auto* y = std::get_if<double>(&b);
  return x != nullptr && y != nullptr ? std::bit_cast<u64>(*x) == std::bit_cast<u64>(*y) : a == b;
}

void write_register(machine::Core& core, std::string_view name, const RegisterValue& value) {
  const auto found = layout(core.isa).find(name);
  if (found == layout(core.isa).end())
    throw ValueError(lacks(core.isa, name) + " that can be written");
  if (found->second.index() != value.index()) {
    constexpr std::array kinds{"an integer", "a float", "four words"};
    throw TypeError(fmt::format("register {} takes {}, not {}", name, kinds[found->second.index()],
                                kinds[value.index()]));
  }
  std::visit(
      [&](const auto& place) {
        place.set(core.state, std::get<decltype(place.get(core.state))>(value));
      },
      found->second);
}

}  // namespace synth::runtime
