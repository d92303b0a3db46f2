#include "isa/table.hpp"

#include <vector>

namespace synth::isa {
namespace {

/// The rows that can match each value of a word's top six bits.
class Decoder {
 public:
  explicit Decoder(Isa isa) {
    for (const Row& row : rows(isa)) {
      if (row.alias) continue;
      const std::uint32_t first = row.encoding.bits >> 26;
      const std::uint32_t last = first | (~row.encoding.mask >> 26);
      for (auto top = first; top <= last; ++top) buckets_[top].push_back({row.encoding, &row});
    }
  }

  [[nodiscard]] const Row* find(std::uint32_t word) const {
    for (const auto& [encoding, row] : buckets_[word >> 26]) {
      if ((word & encoding.mask) == encoding.bits) return row;
    }
    return nullptr;
  }

 private:
  std::array<std::vector<std::pair<Encoding, const Row*>>, 64> buckets_;
};

}  // namespace

const Row& row_at(Isa isa, int index) { return rows(isa)[static_cast<std::size_t>(index)]; }

const Row* decode(Isa isa, std::uint32_t word) {
  // Never destroyed: a pool thread may still decode while the process exits.
  static const auto* const decoders = new std::array{Decoder(Isa::ppc), Decoder(Isa::spu)};
  return (*decoders)[static_cast<std::size_t>(isa)].find(word);
}

std::string Row::mnemonic() const {
  if (name.ends_with("_rc")) return std::string(name.substr(0, name.size() - 3)) + '.';
  return std::string(name.substr(0, name.size() - (name.ends_with('_') ? 1 : 0)));
}

bool Row::overwrites_its_address(const std::array<std::int32_t, max_operands>& values) const {
  if ((effects & effect::loads) == 0 || fields[0]->kind != Kind::gpr) return false;
  if (name == "lmw") return values[2] >= values[0];
  if (name == "lswx") return values[1] == values[0] || values[2] == values[0];
  if (name == "lswi") return ((values[1] - values[0]) & 31) < (values[2] + 3) / 4;
  return (fields[1]->writes() && values[1] == values[0]) ||
         (fields[2]->writes() && values[2] == values[0]);
}

const Row& Row::base() const { return alias ? *decode(isa, encoding.bits) : *this; }

std::size_t Row::index() const { return static_cast<std::size_t>(this - rows(isa).data()); }

}  // namespace synth::isa
