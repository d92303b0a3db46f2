// A kernel's helpers for channels, other SPUs, DMA and atomics.
#include "choices.hpp"
#include "define.hpp"
#include "kernel/recorder.hpp"
#include "synth/kernel/atomics.hpp"
#include "synth/kernel/channels.hpp"
#include "synth/kernel/dma.hpp"
#include "synth/kernel/peers.hpp"

namespace synth::python {
namespace {

using namespace py::literals;

Location to_location(py::handle object) {
  if (py::isinstance<Array>(object)) return {object.cast<const Array&>(), caller()};
  if (py::isinstance<py::array>(object))
    throw TypeError(caller().prefix("bind the ndarray first, with c.array(ndarray)"));
  return to_term(object);
}

using Name = std::optional<std::string>;

DmaOptions to_dma_options(py::handle size, py::handle tag, const Name& order) {
  constexpr Choices<DmaOrder, 2> orders{
      "order", {{{"fence", DmaOrder::fence}, {"barrier", DmaOrder::barrier}}}};
  return {to_term(tag), order ? orders.value_of(*order, caller()) : DmaOrder::none,
          to_optional_term(size)};
}

void bind_channels(py::module_& m) {
  define(m, "spu_read_channel", spu_read_channel, "c"_a, "channel"_a,
         "Waits while the channel's count is 0, and returns its word in a new uint32 variable.");
  define(m, "spu_write_channel", spu_write_channel, "c"_a, "channel"_a, "value"_a,
         "Waits while the channel's count is 0, and writes a word to it.");
  define(m, "spu_channel_count", spu_channel_count, "c"_a, "channel"_a,
         "How many reads or writes of the channel would not wait.");
  define(m, "spu_read_in_mbox", spu_read_in_mbox, "c"_a,
         "Waits for mail, and returns it in a new uint32 variable.");
  define(m, "spu_write_out_mbox", spu_write_out_mbox, "c"_a, "value"_a,
         "Waits for room, then sends an integer of at most 32 bits.");
  define(m, "spu_write_out_intr_mbox", spu_write_out_intr_mbox, "c"_a, "value"_a,
         "As spu_write_out_mbox, for the interrupt mailbox.");
  define(m, "spu_stat_in_mbox", spu_stat_in_mbox, "c"_a,
         "The full entries of the inbound mailbox.");
  define(m, "spu_stat_out_mbox", spu_stat_out_mbox, "c"_a,
         "The free entries of the outbound mailbox.");
  define(m, "spu_stat_out_intr_mbox", spu_stat_out_intr_mbox, "c"_a,
         "The free entries of the interrupt mailbox.");
  define(m, "spu_read_signal", spu_read_signal, "c"_a, "number"_a,
         "Waits for a write to signal register 1 or 2, and clears it.");
  define(m, "spu_stat_signal", spu_stat_signal, "c"_a, "number"_a,
         "1 if the signal register has been written.");
  define(m, "spu_wait_for_event", spu_wait_for_event, "c"_a, "mask"_a,
         "Waits for some of the events in the mask, acknowledges them and returns them.");
}

void bind_peers(py::module_& m) {
  define(m, "spu_send_signal", spu_send_signal, "c"_a, "spu"_a, "number"_a, "value"_a,
         "Writes to signal register 1 or 2 of an SPU of the run.");
  define(m, "spu_send_mail", spu_send_mail, "c"_a, "spu"_a, "value"_a,
         "Polls for room in an SPU's inbound mailbox, and writes to it.");
  define(m, "spu_receive_mail", spu_receive_mail, "c"_a, "spu"_a,
         "Polls for a word in an SPU's outbound mailbox, and returns it.");
  define(m, "spu_read_problem_state", spu_read_problem_state, "c"_a, "spu"_a, "offset"_a,
         "Reads an SPU's register at an offset such as spu.PS_STATUS.");
  define(m, "spu_write_problem_state", spu_write_problem_state, "c"_a, "spu"_a, "offset"_a,
         "value"_a, "Writes an SPU's register at an offset such as spu.PS_RUN_CONTROL.");
  define(m, "spu_local_store_address", spu_local_store_address, "c"_a, "spu"_a,
         "Where main memory has an SPU's local store.");
}

void bind_dma(py::module_& m) {
  const auto with_options = [&](const char* name, auto function, const auto&... extras) {
    m.def(name, function, extras..., "size"_a = py::none(), "tag"_a = 0, "order"_a = py::none());
  };
  const auto plain = [](auto function) {
    return [=](Stream& c, py::handle local, py::handle main, py::handle size, py::handle tag,
               const Name& order) {
      function(c, to_location(local), to_location(main), to_dma_options(size, tag, order));
    };
  };
  const auto by_list = [](auto function) {
    return [=](Stream& c, py::handle local, py::handle main, py::handle list, py::handle size,
               py::handle tag, const Name& order) {
      function(c, to_location(local), to_location(main), to_location(list),
               to_dma_options(size, tag, order));
    };
  };
  with_options(
      "mfc_get", plain(mfc_get),
      "Starts one transfer to the local store. Each end is an array or an address, and the "
      "size is in bytes. The order is None, 'fence' or 'barrier'.",
      "c"_a, "local"_a, "main"_a);
  with_options("mfc_put", plain(mfc_put), "As mfc_get, from the local store.", "c"_a, "local"_a,
               "main"_a);
  with_options(
      "mfc_getl", by_list(mfc_getl),
      "Starts a get for each element of a local list, which has two uint32: a size, and the "
      "low word of an address in `main`. `size` is that of the list.",
      "c"_a, "local"_a, "main"_a, "elements"_a);
  with_options("mfc_putl", by_list(mfc_putl), "As mfc_getl, from the local store.", "c"_a,
               "local"_a, "main"_a, "elements"_a);
  with_options(
      "mfc_command",
      [](Stream& c, int opcode, py::handle local, py::handle main, py::handle size, py::handle tag,
         const Name& order) {
        mfc_command(c, opcode, to_location(local), to_location(main),
                    to_dma_options(size, tag, order));
      },
      "Sends any command, such as spu.MFC_SDCRZ.", "c"_a, "opcode"_a, "local"_a = 0, "main"_a = 0);
  define(m, "mfc_wait_all", mfc_wait_all, "c"_a, "mask"_a,
         "Waits for every tag whose bit, 1 << tag, is in the mask.");
  define(m, "mfc_wait_any", mfc_wait_any, "c"_a, "mask"_a,
         "Waits for one tag of the mask, and returns the bits of those that are idle.");
  define(m, "mfc_poll", mfc_poll, "c"_a, "mask"_a, "The bits of the mask's tags that are idle.");
  define(m, "dma_copy", dma_copy, "c"_a, "to"_a, "source"_a,
         "Copies between the local store and main memory, and waits. The views have one dtype and "
         "one shape, and any size, alignment and strides.");
}

/// In Python `a[i]` is a value, so these take the array and the subscript.
void bind_atomics(py::module_& m) {
  m.def(
      "atomic_update",
      [](const Array& array, py::handle index, const py::function& update) {
        const auto record = [&](const Expr& old) {
          const py::object result = update(old);
          return Expr({array.handle().recorder, array.handle().recorder->operand(to_term(result))});
        };
        return atomic_update(to_element(array, index), record, caller());
      },
      "array"_a, "index"_a, "update"_a,
      "Replaces the element by update(old) in one step, and returns the old value.");
  m.def(
      "atomic_load",
      [](const Array& array, py::handle index) {
        return atomic_load(to_element(array, index), caller());
      },
      "array"_a, "index"_a, "Reads an element that others change.");
  const auto with_value = [](auto function) {
    return [=](const Array& array, py::handle index, py::handle value) {
      return function(to_element(array, index), to_term(value));
    };
  };
  m.def("atomic_add", with_value(atomic_add), "array"_a, "index"_a, "value"_a,
        "Adds to an element in one step, and returns the old value.");
  m.def("atomic_exchange", with_value(atomic_exchange), "array"_a, "index"_a, "value"_a,
        "Stores to an element, and returns the old value.");
  m.def(
      "atomic_compare_exchange",
      [](const Array& array, py::handle index, py::handle expected, py::handle desired) {
        return atomic_compare_exchange(to_element(array, index), to_term(expected),
                                       to_term(desired));
      },
      "array"_a, "index"_a, "expected"_a, "desired"_a,
      "Stores `desired` if the element is `expected`, and returns the old value.");
}

}  // namespace

void bind_communication(py::module_& module) {
  bind_channels(module);
  bind_peers(module);
  bind_dma(module);
  bind_atomics(module);
}

}  // namespace synth::python
