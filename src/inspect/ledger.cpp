#include "inspect/ledger.hpp"

#include "synth/isa/spu.hpp"

namespace synth::inspect {

Site& Ledger::look_up(u64 address, u32 word) {
  // Code that keeps rewriting itself comes to share one account at each address.
  constexpr std::size_t most_sites = 1 << 18;
  const u64 key = address << 32 | (sites.size() < most_sites ? word : 0);
  Site& site = sites[key];
  if (site.address == address && site.word == word) return site;
  site.address = address;
  site.word = word;
  site.row = isa::decode(isa_, word);
  site.channel = Site::no_channel;
  if (site.row == nullptr) return site;
  if (isa_ == Isa::ppc) {
    site.ppe = {*site.row, word};
    return site;
  }
  site.spu = {*site.row, word, is_powerxcell_};
  for (const isa::Field* field : site.row->operands()) {
    const int channel = field->layout.extract(word);
    if (field->role == isa::Role::channel && (channel < spu::MFC_LSA || channel > spu::MFC_TagID))
      site.channel = channel;
  }
  return site;
}

void Ledger::record(const Site& site, const timing::Issue& pipeline) {
  const Cycle issues = pipeline.issued_at();
  steps.push_back({&site,
                   {0, u64(std::min(last_end_, issues)), u64(issues), u64(pipeline.now()),
                    pipeline.waited_for(), pipeline.last_stall()}});
}

}  // namespace synth::inspect
