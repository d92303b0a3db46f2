#include "frontend/operands.hpp"

#include <fmt/core.h>

#include <bit>

#include "synth/isa/spu.hpp"
#include "synth/support/error.hpp"

namespace synth::frontend {

using kernel::Node;
using kernel::Recorder;

Recorder& on_an_spu(Recorder& r, Where where, std::string_view what) {
  if (r.at(where).tree.isa != Isa::spu) r.fail(fmt::format("only an SPU stream has {}", what));
  return r;
}

void require_own(Recorder& r, const kernel::Handle& array) {
  if (array.recorder.get() != &r)
    r.fail("array '" + array.recorder->arrays[array.id].name + "' belongs to another stream");
}

Node integer(Recorder& r, const Term& term, std::string_view what) {
  const Node value = r.node(term);
  if (value.lanes() > 1 || is_float(value.dtype()))
    r.fail(fmt::format("{} must be one integer, not {}", what, value.type().str()));
  return value;
}

Node word(Recorder& r, const Term& term, std::string_view what) {
  const Node value = integer(r, term, what);
  if (value.width() > 32 && !r.type(value.id()).weak)
    r.fail(fmt::format("{} holds 32 bits; convert {} with astype", what, value.type().str()));
  if (const auto known = r.uniform(value.id());
      known && !known->fits(DType::int32) && !known->fits(DType::uint32))
    r.fail(fmt::format("{} does not fit the 32 bits of {}", known->str(), what));
  return value.as(DType::int32);
}

Node word_below(Recorder& r, const Term& term, int limit, std::string_view what) {
  const Node value = integer(r, term, what);
  if (const auto known = r.uniform(value.id());
      known && known->bits >= static_cast<unsigned>(limit))
    r.fail(fmt::format("{} is {}, outside 0..{}", what, known->str(), limit - 1));
  return value.as(DType::int32);
}

Node main_address(Recorder& r, const Term& term) {
  const Node value = integer(r, term, "an address");
  if (value.width() < 64) {
    r.fail(
        fmt::format("an address in main memory has 64 bits, and this is {}; for a part of an "
                    "array, give a slice",
                    value.type().str()));
  }
  return value.as(DType::int64);
}

Node local_store_of(Recorder& r, const Term& number) {
  const Node spu = word_below(r, number, spu::max_spus, "the number of an SPU");
  return spu.as(DType::int64) * spu::spu_spacing + spu::first_local_store;
}

bool is_first_signal(Recorder& r, int number) {
  if (number != 1 && number != 2)
    r.fail(fmt::format("the signal registers are 1 and 2, not {}", number));
  return number == 1;
}

void check_cache_sets(int sets) {
  if (sets < 8 || sets > 256 || !std::has_single_bit(static_cast<unsigned>(sets)))
    throw ValueError(fmt::format("a cache has 8, 16, 32, 64, 128 or 256 sets, not {}", sets));
}

Variable as_variable(const std::shared_ptr<Recorder>& recorder, Node value) {
  return Variable({Expr({recorder, value.id()}), recorder->where});
}

}  // namespace synth::frontend
