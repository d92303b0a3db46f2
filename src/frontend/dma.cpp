#include "synth/kernel/dma.hpp"

#include <fmt/core.h>

#include "frontend/operands.hpp"
#include "kernel/arrays.hpp"
#include "kernel/hazards.hpp"
#include "transform/dma.hpp"

namespace synth {
namespace {

using namespace kernel;

Recorder& with_mfc(Stream& c, Where where) {
  return frontend::on_an_spu(*c.recorder(), where, "DMA commands");
}

struct End {
  Node address;
  std::optional<Node> bytes{};  // int64
  std::string name{};
};

End resolve(Recorder& r, const Location& location, bool in_main_memory, bool write) {
  if (const auto* term = std::get_if<Term>(&location.value)) {
    r.tree.writes_by_address |= in_main_memory && write;
    r.tree.accesses += in_main_memory ? 1 : 0;
    return {in_main_memory
                ? frontend::main_address(r, *term)
                : frontend::word_below(r, *term, spu::local_store_size, "a local address")};
  }
  const Handle& handle = std::get<Array>(location.value).handle();
  frontend::require_own(r, handle);
  if (info_of(r, handle.id).axes.size() == 1) flatten(r, handle.id);  // finds out about its gaps
  const ArrayInfo info = r.arrays[handle.id];
  if (info.in_main_memory != in_main_memory) {
    r.fail(fmt::format("array '{}' is not in {}; the local end of a transfer comes first",
                       info.name, in_main_memory ? "main memory" : "the local store"));
  }
  if (!info.contiguous)
    r.fail(fmt::format("this view of array '{}' has gaps; use dma_copy or a list", info.name));
  note_explicit_access(r, handle.id, write);
  return {
      {r, info.address}, size_of(r, handle.id).as(DType::int64) * size_of(info.dtype), info.name};
}

/// The hardware would run over what follows the array, and say nothing.
void check_fits(Recorder& r, Node size, const End& end) {
  if (!end.bytes) return;
  const Node room = (*end.bytes + 15) & ~15;
  r.check(size.as(DType::int64), room + 1,
          fmt::format("a transfer of {{index}} bytes does not fit array '{}'", end.name));
}

void send(Recorder& r, int opcode, Node local, Node main, Node size, const DmaOptions& options) {
  transform::dma(opcode + static_cast<int>(options.order), local, main, size,
                 frontend::word_below(r, options.tag, 32, "a DMA tag"));
}

Node size_for(Recorder& r, const DmaOptions& options, std::optional<Node> usual) {
  if (options.size)
    return frontend::word_below(r, *options.size, spu::max_dma_size + 1, "the size");
  if (!usual) r.fail("a transfer between addresses needs a size");
  return usual->min(usual->like(INT32_MAX)).as(DType::int32);
}

void transfer(Stream& c, int opcode, const Location& local, const Location& main,
              const DmaOptions& options) {
  Recorder& r = with_mfc(c, local.where);
  const End own = resolve(r, local, false, opcode == spu::MFC_GET);
  const End other = resolve(r, main, true, opcode == spu::MFC_PUT);
  const Node size = size_for(r, options, other.bytes ? other.bytes : own.bytes);
  check_fits(r, size, own);
  send(r, opcode, own.address, other.address, size, options);
}

void transfer_list(Stream& c, int opcode, const Location& local, const Location& main,
                   const Location& list, const DmaOptions& options) {
  Recorder& r = with_mfc(c, local.where);
  const End own = resolve(r, local, false, opcode == spu::MFC_GET);
  const Node high = resolve(r, main, true, opcode == spu::MFC_PUT).address.shift_in_zeros(32) << 32;
  const End elements = resolve(r, list, false, false);
  const Node size = size_for(r, options, elements.bytes);
  check_fits(r, size, elements);
  send(r, opcode + spu::MFC_LIST, own.address, high | elements.address.as(DType::int64), size,
       options);
}

Variable update_tags(Stream& c, const Term& mask, int update) {
  Recorder& r = with_mfc(c, mask.where);
  return frontend::as_variable(
      c.recorder(), transform::wait_for_tags(frontend::word(r, mask, "a tag mask"), update));
}

}  // namespace

void mfc_get(Stream& c, const Location& local, const Location& main, const DmaOptions& options) {
  transfer(c, spu::MFC_GET, local, main, options);
}

void mfc_put(Stream& c, const Location& local, const Location& main, const DmaOptions& options) {
  transfer(c, spu::MFC_PUT, local, main, options);
}

void mfc_getl(Stream& c, const Location& local, const Location& main, const Location& list,
              const DmaOptions& options) {
  transfer_list(c, spu::MFC_GET, local, main, list, options);
}

void mfc_putl(Stream& c, const Location& local, const Location& main, const Location& list,
              const DmaOptions& options) {
  transfer_list(c, spu::MFC_PUT, local, main, list, options);
}

void mfc_command(Stream& c, int opcode, const Location& local, const Location& main,
                 const DmaOptions& options) {
  Recorder& r = with_mfc(c, local.where);
  const bool reads = (opcode & spu::MFC_GET) != 0;  // no opcode with this bit writes main memory
  const End own = resolve(r, local, false, reads);
  const End other = resolve(r, main, true, !reads);
  const Node size =
      size_for(r, options, other.bytes.value_or(own.bytes.value_or(other.address.like(0))));
  send(r, opcode, own.address, other.address, size, options);
}

Variable mfc_wait_all(Stream& c, const Term& mask) {
  return update_tags(c, mask, spu::MFC_TAG_UPDATE_ALL);
}

Variable mfc_wait_any(Stream& c, const Term& mask) {
  return update_tags(c, mask, spu::MFC_TAG_UPDATE_ANY);
}

Variable mfc_poll(Stream& c, const Term& mask) {
  return update_tags(c, mask, spu::MFC_TAG_UPDATE_IMMEDIATE);
}

}  // namespace synth
