// Checks the operands that several public functions take.
#pragma once

#include "kernel/recorder.hpp"
#include "synth/kernel/stream.hpp"

namespace synth::frontend {

/// `what` is something that the PPE lacks.
kernel::Recorder& on_an_spu(kernel::Recorder& r, Where where, std::string_view what);
void require_own(kernel::Recorder& r, const kernel::Handle& array);

/// A scalar integer, in the type that it has.
kernel::Node integer(kernel::Recorder& r, const Term& term, std::string_view what);
/// An integer of at most 32 bits, signed or not, as int32.
kernel::Node word(kernel::Recorder& r, const Term& term, std::string_view what);
/// The same, and below `limit` if it is a constant.
kernel::Node word_below(kernel::Recorder& r, const Term& term, int limit, std::string_view what);
kernel::Node main_address(kernel::Recorder& r, const Term& term);
/// Where main memory has the local store of this SPU.
kernel::Node local_store_of(kernel::Recorder& r, const Term& number);
/// `number` must be 1 or 2.
bool is_first_signal(kernel::Recorder& r, int number);
/// Throws ValueError.
void check_cache_sets(int sets);

/// A result that the user may ignore.
Variable as_variable(const std::shared_ptr<kernel::Recorder>& recorder, kernel::Node value);

}  // namespace synth::frontend
