#include "runtime/arrays.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "synth/support/error.hpp"

namespace synth::runtime {
namespace {

s64 gap(const std::byte* from, const std::byte* to) {
  return reinterpret_cast<s64>(to) - reinterpret_cast<s64>(from);
}

unsigned element_size(const ArrayView& view) { return view.big_endian ? 1 : size_of(view.dtype); }

/// Calls `visit` on each element and its offset in a packed copy. Returns the offset of the end.
template <std::size_t Size>
std::size_t walk(std::span<const ArrayView::Axis> axes, std::byte* strided, std::size_t offset,
                 const auto& visit) {
  const auto [extent, stride] = axes.front();
  for (s64 i = 0; i < static_cast<s64>(extent); ++i) {
    std::byte* const item = strided + i * stride;
    if (axes.size() > 1) {
      offset = walk<Size>(axes.subspan(1), item, offset, visit);
    } else {
      visit(std::span<std::byte, Size>(item, Size), offset);
      offset += Size;
    }
  }
  return offset;
}

void each_element(const ArrayView& view, const auto& visit) {
  switch (size_of(view.dtype)) {
    case 1: walk<1>(view.axes, view.data, 0, visit); break;
    case 2: walk<2>(view.axes, view.data, 0, visit); break;
    case 4: walk<4>(view.axes, view.data, 0, visit); break;
    default: walk<8>(view.axes, view.data, 0, visit);
  }
}

void reconcile(MappedArray& array) {
  std::byte* const copy = array.copy.data();
  std::byte* const agreed = array.agreed.data();
  if (array.agreed.empty()) {
    return each_element(array.view, [copy](auto item, std::size_t at) {
      std::memcpy(item.data(), copy + at, item.size());
    });
  }
  each_element(array.view, [copy, agreed](auto item, std::size_t at) {
    if (std::memcmp(copy + at, agreed + at, item.size()) != 0)
      std::memcpy(item.data(), copy + at, item.size());
    std::memcpy(copy + at, item.data(), item.size());
    std::memcpy(agreed + at, copy + at, item.size());
  });
}

machine::Memory::Use use_of(bool written) {
  return written ? machine::Memory::Use::writable : machine::Memory::Use::read_only;
}

bool may_clash(const MappedArray& a, const MappedArray& b) {
  return (a.written || b.written) && overlap(a.view, b.view) != Overlap::none;
}

void check_can_share(const MappedArray& a, const MappedArray& b) {
  const auto reject = [&](std::string_view reason) {
    throw ValueError(
        fmt::format("arrays '{}' and '{}' overlap, and one may be written, but {}; pass a copy",
                    a.name, b.name, reason));
  };
  if (!a.view.contiguous() || !b.view.contiguous()) reject("they are not both contiguous");
  if (size_of(a.view.dtype) != size_of(b.view.dtype) ||
      element_size(a.view) != element_size(b.view)) {
    reject("they differ in element size or byte order");
  }
  if (gap(a.view.data, b.view.data) % size_of(a.view.dtype) != 0)
    reject("their elements do not line up");
}

/// For each array, the first one that it shares a region with.
std::vector<std::size_t> find_groups(std::span<const MappedArray> arrays) {
  std::vector<std::size_t> groups(arrays.size());
  std::iota(groups.begin(), groups.end(), 0);
  for (std::size_t j = 1; j < arrays.size(); ++j) {
    for (std::size_t i = 0; i < j; ++i) {
      if (!may_clash(arrays[i], arrays[j])) continue;
      check_can_share(arrays[i], arrays[j]);
      const std::pair<std::size_t, std::size_t> merged = std::minmax(groups[i], groups[j]);
      std::ranges::replace(groups, merged.second, merged.first);
    }
  }
  return groups;
}

}  // namespace

machine::Span span_of(const ArrayView& view) {
  const auto [begin, end] = view.byte_range();
  return machine::Span::of({begin, 0, 0}, end - begin);
}

Overlap overlap(const ArrayView& a, const ArrayView& b) {
  const auto [a_begin, a_end] = a.byte_range();
  const auto [b_begin, b_end] = b.byte_range();
  if (a_begin == a_end || b_begin == b_end || gap(a_begin, b_end) <= 0 || gap(b_begin, a_end) <= 0)
    return Overlap::none;
  // Columns of one matrix interleave without touching.
  s64 period = 0;
  for (const ArrayView* view : {&a, &b}) {
    for (const auto& [extent, stride] : view->axes)
      period = extent > 1 ? std::gcd(period, stride) : period;
  }
  const s64 phase = period != 0 ? (gap(a.data, b.data) % period + period) % period : 0;
  if (phase >= size_of(a.dtype) && phase + size_of(b.dtype) <= period) return Overlap::none;
  return a_begin == b_begin && a_end == b_end ? Overlap::identical : Overlap::partial;
}

void map_arrays(std::span<MappedArray> arrays, machine::Memory& memory) {
  const std::vector<std::size_t> groups = find_groups(arrays);
  for (std::size_t first = 0; first < arrays.size(); ++first) {
    MappedArray& leader = arrays[first];
    if (groups[first] != first) continue;
    if (!leader.view.contiguous()) {
      leader.copy.resize(leader.bytes);
      each_element(leader.view, [copy = leader.copy.data()](auto item, std::size_t at) {
        std::memcpy(copy + at, item.data(), item.size());
      });
      leader.address = memory.map(leader.name, leader.copy.data(), leader.copy.size(),
                                  element_size(leader.view), use_of(leader.written));
      continue;
    }
    auto [begin, end] = leader.view.byte_range();
    bool written = false;
    for (std::size_t i = first; i < arrays.size(); ++i) {
      if (groups[i] != first) continue;
      const auto [own_begin, own_end] = arrays[i].view.byte_range();
      begin = std::min(begin, own_begin);
      end = std::max(end, own_end);
      written |= arrays[i].written;
    }
    const u64 base =
        memory.map(leader.name, begin, end - begin, element_size(leader.view),
                   leader.is_workspace ? machine::Memory::Use::meeting : use_of(written));
    for (std::size_t i = first; i < arrays.size(); ++i) {
      if (groups[i] == first) arrays[i].address = base + (arrays[i].view.data - begin);
    }
  }
}

bool are_apart(std::span<const MappedArray> arrays) {
  const auto span = [](const MappedArray& array) {
    return machine::Span::of({array.view.data, 0, 0}, array.bytes);
  };
  return std::ranges::none_of(arrays, [&](const MappedArray& a) {
    return a.written && std::ranges::any_of(arrays, [&](const MappedArray& b) {
             return &a != &b && span(a).overlaps(span(b));
           });
  });
}

void check_can_run_together(std::span<const MappedArray> first,
                            std::span<const MappedArray> second) {
  for (const MappedArray& a : first) {
    for (const MappedArray& b : second) {
      if (may_clash(a, b)) check_can_share(a, b);
    }
  }
}

void reconcile_copies(std::span<MappedArray> arrays) {
  for (MappedArray& array : arrays) {
    if (!array.copy.empty() && (array.written || !array.agreed.empty())) reconcile(array);
  }
}

}  // namespace synth::runtime
