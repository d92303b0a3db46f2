// The header, the program in cereal's portable binary form, and a checksum of both.
//
// The lists of fields below are format 1, as are the numbers of Isa and DType, and the places in
// abi.hpp that code relies on. A change to any needs a new version, and a way to read the old ones.
#include "object/archive.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cereal/archives/portable_binary.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/memory.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

#include "support/bytes.hpp"
#include "synth/support/error.hpp"

namespace synth {
namespace {

using Writer = cereal::PortableBinaryOutputArchive;
using Reader = cereal::PortableBinaryInputArchive;

/// An array is stored once, though a program's parts each name it.
template <class Archive>
struct WithArrays : Archive {
  using Archive::Archive;
  std::vector<ArrayView> arrays;
};

template <class Archive>
std::vector<ArrayView>& arrays_of(Archive& archive) {
  return static_cast<WithArrays<Archive>&>(archive).arrays;
}

void append_little_endian(std::vector<std::uint8_t>& bytes, int size, std::uint64_t bits) {
  bytes.resize(bytes.size() + size);
  write_bytes(&bytes[bytes.size() - size], size, std::endian::little, bits);
}

void require(bool holds) {
  if (!holds) throw cereal::Exception("its parts do not agree");
}

}  // namespace

static void save(Writer& out, const Where& where) {
  out(std::string(where.file != nullptr ? where.file : ""), where.line);
}

static void load(Reader& in, Where& where) {
  std::string file;
  in(file, where.line);
  where.file = file.empty() ? nullptr : Where::keep(file);
}

/// In C order.
static void save(Writer& out, const ArrayView& view) {
  std::vector<ArrayView>& known = arrays_of(out);
  const auto same =
      std::ranges::find_if(known, [&](const ArrayView& each) { return each.is_same(view); });
  out(static_cast<std::uint32_t>(same - known.begin()));
  if (same != known.end()) return;
  known.push_back(view);
  std::vector<std::uint64_t> shape;
  for (const ArrayView::Axis& axis : view.axes) shape.push_back(axis.extent);
  std::vector<std::uint8_t> bytes;
  const bool is_plain = view.contiguous();
  const auto* first = reinterpret_cast<const std::uint8_t*>(view.data);
  if (is_plain) {
    bytes.assign(first, first + view.size() * size_of(view.dtype));
  } else {
    for (const Scalar& element : view.elements())
      append_little_endian(bytes, size_of(view.dtype), element.bits);
  }
  out(view.dtype, view.writable, is_plain && view.big_endian, shape, bytes);
}

static void load(Reader& in, ArrayView& view) {
  std::vector<ArrayView>& known = arrays_of(in);
  std::uint32_t number = 0;
  in(number);
  if (number < known.size()) return static_cast<void>(view = known[number]);
  std::vector<std::uint64_t> shape;
  const auto bytes = std::make_shared<std::vector<std::uint8_t>>();
  in(view.dtype, view.writable, view.big_endian, shape, *bytes);
  require(view.dtype <= DType::boolean);
  view.axes.resize(shape.size());
  std::size_t size = size_of(view.dtype);
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    view.axes[axis] = {shape[axis], static_cast<std::ptrdiff_t>(size)};
    require(!__builtin_mul_overflow(size, shape[axis], &size));
  }
  require(size == bytes->size());
  view.data = reinterpret_cast<std::byte*>(bytes->data());
  view.owner = bytes;
  known.push_back(view);
}

namespace object {

static void serialize(auto& each, Parameter& p) {
  each(p.name, p.dtype, p.rank, p.written, p.bound, p.exposed);
  require(p.dtype <= DType::boolean && p.rank >= 0 && p.rank <= 8);
}

static void serialize(auto& each, ResultType& r) {
  each(r.dtype, r.lanes);
  require(r.dtype <= DType::boolean && r.lanes >= 1 && r.lanes <= 16);
}

static void serialize(auto& each, Signature& s) {
  each(s.parameters, s.takes_rank, s.takes_workspace, s.untyped, s.has_raw_code, s.result,
       s.returns_register, s.equal_lengths, s.disjoint, s.reorders, s.unshared_write);
  require(s.unshared_write < std::ssize(s.parameters));
  for (const auto* pairs : {&s.equal_lengths, &s.disjoint}) {
    for (const auto& [a, b] : *pairs)
      require(std::min(a, b) >= 0 && std::max(a, b) < std::ssize(s.parameters));
  }
}

static void serialize(auto& each, Guard& g) {
  each(g.message, g.index_register, g.extent_register);
}
static void serialize(auto& each, AddressUse& u) { each(u.word, u.is_whole); }
static void serialize(auto& each, Area& a) { each(a.name, a.address, a.size); }
static void serialize(auto& each, Remark& r) { each(r.where, r.text, r.is_warning); }

/// Runs of words from one file.
using Runs = std::vector<std::pair<Where, std::vector<std::int32_t>>>;

static void save(Writer& out, const Lines& lines) {
  Runs runs;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (runs.empty() || runs.back().first.file != lines[i].file)
      runs.emplace_back().first = lines[i];
    runs.back().second.push_back(lines[i].line);
  }
  out(runs);
}

static void load(Reader& in, Lines& lines) {
  Runs runs;
  in(runs);
  for (const auto& [first, numbers] : runs) {
    for (const int number : numbers) lines.add({first.file, number});
  }
}

static void serialize(auto& each, Program& p) {
  each(p.isa, p.origin, p.words, p.text_words, p.zeros, p.entry, p.toc, p.has_addresses,
       p.address_uses, p.is_executable, p.symbols, p.lines, p.guards, p.stack_size, p.buffers_begin,
       p.areas, p.signature, p.for_overlap, p.on_spus, p.needs_one_spu, p.overlays, p.remarks);
  require((p.isa == Isa::ppc || p.isa == Isa::spu) && p.text_words <= p.words.size());
}

namespace {

constexpr std::string_view magic = "synth kernel\n";
constexpr char version = 1;
constexpr std::size_t header_size = magic.size() + 1;

/// Copies of them would no longer see each other's changes.
void refuse_overlap(const std::vector<Parameter>& parameters) {
  for (const Parameter& written : parameters) {
    for (const Parameter& other : parameters) {
      if (&written == &other || !(written.written || written.exposed) || !written.bound ||
          !other.bound)
        continue;
      const auto [begin, end] = written.bound.value().byte_range();
      const auto [other_begin, other_end] = other.bound.value().byte_range();
      if (begin < other_end && other_begin < end)
        throw ValueError(
            fmt::format("the kernel cannot be saved: '{}' is written, and overlaps '{}'",
                        written.name, other.name));
    }
  }
}

/// FNV-1a, which any change of one byte changes.
std::uint64_t checksum(std::span<const std::uint8_t> bytes) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const std::uint8_t byte : bytes) hash = (hash ^ byte) * 0x100000001B3;
  return hash;
}

}  // namespace

std::vector<std::uint8_t> pack(const Program& program) {
  refuse_overlap(program.signature.parameters);
  std::ostringstream stream;
  stream << magic << version;
  WithArrays<Writer>{stream}(program);
  const std::string text = std::move(stream).str();
  std::vector<std::uint8_t> bytes(text.begin(), text.end());
  append_little_endian(bytes, 8, checksum(bytes));
  return bytes;
}

Program unpack(std::span<const std::uint8_t> bytes) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (!text.starts_with(magic)) throw ValueError("this is not a saved kernel");
  if (text.size() > magic.size() && bytes[magic.size()] > version) {
    throw ValueError(
        fmt::format("the kernel was saved in format {}, and this synth reads up to format {}",
                    bytes[magic.size()], int{version}));
  }
  const std::size_t end = std::max(bytes.size(), header_size + 8) - 8;
  if (end + 8 > bytes.size() ||
      read_bytes(&bytes[end], 8, std::endian::little) != checksum(bytes.first(end)))
    throw ValueError("the saved kernel is damaged or cut short: its checksum is wrong");
  std::istringstream stream{std::string(text.substr(header_size, end - header_size))};
  Program program{};
  try {
    WithArrays<Reader>{stream}(program);
  } catch (const std::exception& error) {
    throw ValueError(fmt::format("the saved kernel is damaged: {}", error.what()));
  }
  return program;
}

}  // namespace object
}  // namespace synth
