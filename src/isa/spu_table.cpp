// The SPU's instruction forms, and its table built from them.
#include "isa/layouts.hpp"

namespace synth::isa {
namespace {

using namespace effect;

template <int Width>
constexpr Encoding op(std::uint32_t opcode) {
  return {opcode << 21, ~0U << (32 - Width)};
}

/// An indirect branch, which also decodes the bits that enable and disable interrupts.
constexpr Encoding indirect(std::uint32_t opcode) { return {opcode << 21, 0xFFEC0000}; }

#define SYNTH_FIELD SYNTH_DEFINE_FIELD
#include "synth/isa/tables/spu_fields.def"

constexpr Row table[] = {
#define SYNTH_ROW(...) SYNTH_DEFINE_ROW(spu, __VA_ARGS__)
#define SYNTH_ALIAS(...) SYNTH_DEFINE_ALIAS(spu, __VA_ARGS__)
#include "synth/isa/tables/spu.def"
};

}  // namespace

std::span<const Row> spu_rows() { return table; }

std::string channel_name(int channel) {
#define SYNTH_CHANNEL(name, number) \
  case number: return #name;
  switch (channel) {
#include "synth/isa/tables/spu_channels.def"
    default: return "ch" + std::to_string(channel);
  }
}

}  // namespace synth::isa
