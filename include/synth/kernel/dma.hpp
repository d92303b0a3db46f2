// DMA from an SPU kernel. Generated code uses tags from 31 down, and sets the tag mask as it needs.
#pragma once

#include <variant>

#include "synth/kernel/stream.hpp"

namespace synth {

/// One end of a transfer: an array without gaps, or an address.
struct Location {
  Location(Array array, Where where = Where::here()) : value(std::move(array)), where(where) {}
  template <class T>
  requires Number<T> || std::derived_from<T, Staged> Location(const T& address,
                                                              Where where = Where::here())
      : value(Term(address, where)), where(where) {}
  Location(const Term& address) : value(address), where(address.where) {}

  std::variant<Array, Term> value;
  Where where;
};

/// A fence waits for the earlier commands of its tag. A barrier makes the later ones wait too.
enum class DmaOrder : std::uint8_t { none, barrier, fence };

struct DmaOptions {
  Term tag = 0;
  DmaOrder order = DmaOrder::none;
  /// In bytes: by default those of the array in main memory, or else of the local one. For a list
  /// command, those of the list.
  std::optional<Term> size{};
};

// Each of these is one command, under the hardware's rules for size and alignment.

void mfc_get(Stream& c, const Location& local, const Location& main,
             const DmaOptions& options = {});
void mfc_put(Stream& c, const Location& local, const Location& main,
             const DmaOptions& options = {});
/// A list has two uint32 for each element: its size, and the low word of its address. `main` gives
/// the high word.
void mfc_getl(Stream& c, const Location& local, const Location& main, const Location& list,
              const DmaOptions& options = {});
void mfc_putl(Stream& c, const Location& local, const Location& main, const Location& list,
              const DmaOptions& options = {});
/// Any opcode, such as spu::MFC_SDCRZ. After an atomic one, read spu::MFC_RdAtomicStat.
void mfc_command(Stream& c, int opcode, const Location& local, const Location& main,
                 const DmaOptions& options = {});

// These take a mask with bit 1 << tag for each group, and return those that are idle.
Variable mfc_wait_all(Stream& c, const Term& mask);
Variable mfc_wait_any(Stream& c, const Term& mask);
Variable mfc_poll(Stream& c, const Term& mask);

/// Copies between an array in the local store and one in main memory, and waits. They have one
/// dtype and one shape, and any size, alignment and strides.
void dma_copy(Stream& c, const Array& to, const Array& from, Where where = Where::here());

}  // namespace synth
