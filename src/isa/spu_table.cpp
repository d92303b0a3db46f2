// The rows of the SPU.
#include "isa/table.hpp"
#include "synth/isa/spu_forms.hpp"

namespace synth::isa {
namespace {

using namespace spu_forms;

constexpr Row table[] = {
#define SYNTH_ROW(...) SYNTH_DEFINE_ROW(spu, __VA_ARGS__)
#define SYNTH_ALIAS(...) SYNTH_DEFINE_ALIAS(spu, __VA_ARGS__)
#include "synth/isa/tables/spu.def"
};

static_assert(mark::of(Isa::spu, std::size(table)) <= mark::of(Isa::ppc, 0));

}  // namespace

constinit const std::span<const Row> spu_rows = table;

std::string channel_name(int channel) {
#define SYNTH_CHANNEL(name, number) \
  case number: return #name;
  switch (channel) {
#include "synth/isa/tables/spu_channels.def"
    default: return "ch" + std::to_string(channel);
  }
}

}  // namespace synth::isa
