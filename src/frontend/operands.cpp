#include "frontend/operands.hpp"

#include <fmt/core.h>

#include "kernel/allocator.hpp"
#include "kernel/arrays.hpp"
#include "synth/isa/spu.hpp"

namespace synth::frontend {

using kernel::Node;
using kernel::Recorder;

Recorder& on_an_spu(Recorder& r, Where where, std::string_view what) {
  if (r.at(where).tree.isa != Isa::spu) r.fail(fmt::format("only an SPU stream has {}", what));
  return r;
}

void require_own(Recorder& r, const kernel::Handle& handle) {
  if (handle.recorder.get() != &r) r.fail("this array belongs to another stream");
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

Node address_of(Recorder& r, const Element& element) {
  require_own(r, element.handle());
  const kernel::ArrayInfo& array = kernel::info_of(r, element.handle().id);
  r.check_in_scope(r.tree[element.position().value].block, "element");
  const Node first(r, array.address);
  const Node position(r, element.position().value);
  if (position.lanes() > 1) r.fail("a gather has no single address");
  return first + position.as(first.dtype()) * size_of(array.dtype);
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

Node scratch_line(Recorder& r) {
  if (!r.scratch_line) r.scratch_line = kernel::allocate(r, "the line for signals", 128);
  return *r.scratch_line;
}

Variable as_variable(const std::shared_ptr<Recorder>& recorder, Node value) {
  return Variable({Expr({recorder, value.id()}), recorder->where});
}

}  // namespace synth::frontend
