// C's printf over an SPU's local store.
#pragma once

#include <string>

#include "runtime/local_store_view.hpp"

namespace synth::runtime {

/// `list` is the address of a va_list of the SPU ABI. Throws a Trap for a bad conversion.
std::string spu_printf(const LocalStoreView& store, std::string_view format, u32 list);

}  // namespace synth::runtime
