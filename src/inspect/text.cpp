#include "inspect/text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "isa/syntax.hpp"
#include "synth/runtime/call.hpp"

namespace synth::inspect {
namespace {

/// From the most significant on.
std::vector<Scalar> split_lanes(const RegisterValue& value, std::optional<DType> lanes) {
  if (const auto* number = std::get_if<double>(&value)) return {Scalar::of(*number)};
  const auto* words = std::get_if<Quadword>(&value);
  const auto join = [&](int i) { return u64{(*words)[i]} << 32 | (*words)[i + 1]; };
  const DType dtype = lanes.value_or(words != nullptr ? DType::uint32 : DType::uint64);
  std::vector<Scalar> all;
  for (const u64 half :
       words != nullptr ? std::vector{join(0), join(2)} : std::vector{std::get<u64>(value)}) {
    for (int shift = 64; (shift -= 8 * size_of(dtype)) >= 0;)
      all.push_back(Result{dtype, 1, {half >> shift}}.lane(0));
  }
  return all;
}

}  // namespace

std::string describe_word(Isa isa, u64 address, u32 word) {
  std::string text = isa::disassemble(isa, word);
  const isa::Row* row = isa::decode(isa, word);
  for (std::size_t i = 0; row != nullptr && i < row->arity; ++i) {
    const isa::Field& field = *row->fields[i];
    if (field.role != isa::Role::relative) continue;
    const int distance = field.layout.extract(word);
    const std::string relative = isa::format_operand(field, distance);
    if (const std::size_t at = text.find(relative); at != std::string::npos && at > 0)
      text.replace(at, relative.size(),
                   fmt::format("0x{:x}", static_cast<u32>(address + distance)));
  }
  return text;
}

std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' ' || c == 127; }, ' ');
  return text;
}

std::string format_lane(Scalar value, bool is_hex) {
  if (value.dtype == DType::float32) return fmt::format("{}", value.as<float>());
  if (value.dtype == DType::float64) return fmt::format("{}", value.as<double>());
  return is_hex ? fmt::format("{:0{}x}", value.bits, 2 * size_of(value.dtype)) : value.str();
}

std::string format_register(const RegisterValue& value, std::optional<DType> lanes,
                            const RegisterValue* before) {
  const std::vector<Scalar> now = split_lanes(value, lanes);
  const std::vector<Scalar> old = before != nullptr ? split_lanes(*before, lanes) : now;
  std::string text;
  for (std::size_t i = 0; i < now.size(); ++i) {
    text += fmt::format("{}{}{}", i > 0 ? " " : "", format_lane(now[i], !lanes),
                        now[i].bits != old[i].bits ? "*" : "");
  }
  return text;
}

}  // namespace synth::inspect
