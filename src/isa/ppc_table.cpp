// The rows of the PPE.
#include "isa/table.hpp"
#include "synth/isa/ppc_forms.hpp"

namespace synth::isa {
namespace {

using namespace ppc_forms;

constexpr Row table[] = {
#define SYNTH_ROW(...) SYNTH_DEFINE_ROW(ppc, __VA_ARGS__)
#define SYNTH_ALIAS(...) SYNTH_DEFINE_ALIAS(ppc, __VA_ARGS__)
#include "synth/isa/tables/ppc.def"
#define SYNTH_ROW(...) SYNTH_DEFINE_ROW(ppc, __VA_ARGS__)
#define SYNTH_ALIAS(...) SYNTH_DEFINE_ALIAS(ppc, __VA_ARGS__)
#include "synth/isa/tables/vmx.def"
};

static_assert(mark::of(Isa::ppc, std::size(table)) <= mark::count);

constexpr std::size_t scalar_rows =
    std::initializer_list<int>{
#define SYNTH_ROW(...) 0,
#define SYNTH_ALIAS(...) 0,
#include "synth/isa/tables/ppc.def"
    }
        .size();

}  // namespace

constinit const std::span<const Row> ppc_rows = table;

bool Row::is_vmx() const { return isa == Isa::ppc && index() >= scalar_rows; }

}  // namespace synth::isa
