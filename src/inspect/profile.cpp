// Gathers a simulation's accounts into a Profile.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "inspect/simulation.hpp"
#include "inspect/text.hpp"
#include "object/abi.hpp"
#include "runtime/reports.hpp"
#include "support/source_files.hpp"
#include "synth/runtime/group.hpp"

namespace synth {
namespace {

using inspect::Ledger;
using inspect::Site;

class Collector {
 public:
  /// `base` is where the program was loaded.
  void add(const Ledger& ledger, int part, const object::Program& program, u64 base) {
    std::map<u64, std::string> symbols;
    for (const auto& [name, address] : program.symbols)
      symbols.emplace(address - program.origin + base, name);
    for (const auto& [key, site] : ledger.sites) {
      if (site.count == 0) continue;
      const auto [entry, added] = instructions_.try_emplace({part, site.address, site.word});
      Profile::Instruction& own = entry->second;
      if (added) own = describe(site, part, program.isa, program.lines[(site.address - base) / 4]);
      if (symbols.contains(site.address)) own.symbol = symbols[site.address];
      own.count += site.count;
      own.causes += site.causes;
      if (site.meets_erratum) hazards_.insert(entry->first);
    }
  }

  void finish(Profile& profile, const Ledger& first, int part = 0) {
    std::map<Key, std::size_t> indices;
    for (const auto& [key, instruction] : instructions_) {
      indices[key] = profile.instructions.size();
      profile.instructions.push_back(instruction);
    }
    u64 width = 0;
    for (auto [site, times] : first.steps) {
      width += std::min(times.ends - times.begins, Profile::longest_drawn_stall);
      if (width > widest_pipeline) break;
      const auto found = indices.find({part, site->address, site->word});
      if (found == indices.end()) continue;
      times.instruction = found->second;
      profile.steps.push_back(times);
    }
    for (const Key& key : hazards_) {
      const Profile::Instruction& last = instructions_[key];
      profile.warnings.push_back(last.where.prefix(fmt::format(
          "the 48 instructions up to 0x{:x} follow a hinted branch with no hbrp among the first 6 "
          "and another among the first 22, which may hang an SPU",
          last.address)));
    }
    add_lines(profile);
  }

 private:
  using Key = std::tuple<int, u64, u32>;
  static constexpr u64 widest_pipeline = 80;  // in cycles

  static Profile::Instruction describe(const Site& site, int part, Isa isa, Where where) {
    constexpr std::array<std::string_view, 5> units{"integer", "memory", "branch", "float",
                                                    "permute"};
    const bool is_spu = isa == Isa::spu;
    return {.program = part,
            .address = site.address,
            .text = inspect::describe_word(isa, site.address, site.word),
            .pipe = !is_spu        ? units[site.ppe.port]
                    : site.spu.odd ? "odd"
                                   : "even",
            .latency = is_spu ? site.spu.latency : site.ppe.latency,
            .where = where};
  }

  static void add_lines(Profile& profile) {
    std::map<std::pair<std::string_view, int>, Profile::Line> lines;
    for (const Profile::Instruction& instruction : profile.instructions) {
      const auto [file, number] = instruction.where;
      Profile::Line& line = lines[{file != nullptr ? file : "", number}];
      line.where = instruction.where;
      line.count += instruction.count;
      line.causes += instruction.causes;
    }
    SourceFiles files;
    for (auto& [place, line] : lines) {
      if (line.where.file != nullptr) line.source = files(line.where);
      profile.lines.push_back(line);
    }
    std::ranges::stable_sort(profile.lines, std::greater(),
                             [](const Profile::Line& line) { return line.causes.total(); });
  }

  std::map<Key, Profile::Instruction> instructions_;
  std::set<Key> hazards_;
};

std::vector<Profile::Area> map_local_store(const object::Program& program) {
  const auto text = static_cast<u32>(4 * program.text_words);
  const auto image = static_cast<u32>(4 * program.words.size());
  std::vector<Profile::Area> areas{
      {"code", 0, text}, {"data", text, image - text}, {"zeros", image, program.zeros}};
  for (const auto& [name, address, size] : program.areas) areas.push_back({name, address, size});
  const u32 stack = program.signature.untyped
                        ? spu::local_store_size - object::spu_stack_top + object::spu_frame_header
                        : object::spu_stack_reserve;
  areas.push_back({"stack", spu::local_store_size - stack, stack});
  std::erase_if(areas, [](const Profile::Area& area) { return area.size == 0; });
  std::ranges::stable_sort(areas, {}, &Profile::Area::address);
  return areas;
}

Profile::Worker sum_up(std::string name, const Ledger& ledger, u64 cycles) {
  Profile::Worker worker{std::move(name), cycles, ledger.instructions};
  for (const auto& [key, site] : ledger.sites) worker.causes += site.causes;
  return worker;
}

void split_overheads(Profile& profile) {
  Profile::Overheads& split = profile.overheads;
  for (const Profile::Instruction& own : profile.instructions) {
    if (own.pipe != "even" && own.pipe != "odd") continue;
    const std::string_view file = own.where.file != nullptr ? own.where.file : "";
    const u64 for_others = own.causes[Cause::barrier] + own.causes[Cause::channel_wait];
    if (file == object::overhead::write_back || file == object::overhead::barrier) {
      (file == object::overhead::barrier ? split.barrier : split.write_back) += own.causes.total();
      continue;
    }
    split.dma_wait += own.causes[Cause::dma_wait];
    split.barrier += for_others;
    (file == object::overhead::lookup ? split.lookup : split.work) +=
        own.causes.total() - own.causes[Cause::dma_wait] - for_others;
  }
}

void close(Profile& profile, inspect::Timeline& timeline) {
  profile.cycles = std::ranges::max(profile.workers, {}, &Profile::Worker::cycles).cycles;
  for (Profile::Worker& worker : profile.workers) {
    worker.causes[Cause::idle] += profile.cycles - worker.cycles;
    profile.causes += worker.causes;
  }
  timeline.finish(profile);
  split_overheads(profile);
}

Profile simulate(const std::shared_ptr<runtime::Machine>& machine, runtime::Members members,
                 Timeout timeout, const Progress& progress) {
  inspect::Simulation simulation(machine, members);
  if (simulation.run(timeout, progress) == inspect::Simulation::End::stuck)
    throw runtime::make_deadlock(simulation.job());
  Profile profile{.results = simulation.results()};
  Collector collector;
  for (const inspect::Worker& worker : simulation.workers) {
    const runtime::Member& member = *worker.task.member;
    const auto part = std::ranges::find(members, worker.task.member) - members.begin();
    collector.add(worker.ledger, static_cast<int>(part), *member.program, member.code->base);
    if (!worker.ppe && profile.areas.empty()) profile.areas = map_local_store(*member.program);
    Profile::Worker& own =
        profile.workers.emplace_back(sum_up(worker.name(), worker.ledger, worker.now()));
    own.causes += worker.idle;
    own.bytes_put = worker.bytes_put;
    own.bytes_got = worker.bytes_got;
  }
  const int shown = members.front()->spus ? 1 : 0;  // an offloaded kernel's first SPU
  collector.finish(profile, simulation.workers[shown].ledger, shown);
  close(profile, simulation.timeline);
  return profile;
}

/// Constants follow the last instruction, and have no source line.
std::size_t count_instructions(const object::Program& program) {
  std::size_t end = std::min(program.text_words, program.lines.size());
  if (program.isa == Isa::ppc || end == 0) return end != 0 ? end : program.text_words;
  while (end > 0 && program.lines[end - 1].line == 0) --end;
  const auto exit =
      std::ranges::find(program.text().subspan(end), spu::stop(object::spu_exit_code).word());
  return exit != program.text().end() ? exit - program.text().begin() + 1 : end;
}

}  // namespace

Profile Kernel::profile(std::span<const Argument> arguments, const Progress& progress) const {
  if (!options_.start) throw ValueError("nobody would start these SPUs; use a group");
  return simulate(machine_, bind_all(arguments), options_.timeout, progress);
}

Profile Group::profile(Timeout timeout, const Progress& progress) const {
  const auto members = bind();
  return simulate(parts_[0].kernel.machine_, members, timeout, progress);
}

Profile preview(const Stream& c) {
  using Kind = timing::SpuDemand::Kind;
  const auto program = c.program();
  const bool is_spu = c.isa() == Isa::spu;
  Ledger ledger(c.isa(), false);
  timing::SpuPipeline spu;
  timing::PpePipeline ppe;
  const timing::Issue& pipeline = is_spu ? static_cast<timing::Issue&>(spu) : ppe;
  u64 hinted = machine::Core::never;
  for (std::size_t i = 0, end = count_instructions(*program); i < end; ++i) {
    const auto address = static_cast<u32>(program->origin + 4 * i);
    Site& site = ledger.find(address, program->words[i]);
    if (site.spu.kind == Kind::hint) hinted = address + site.spu.hinted;
    const bool falls_through = site.spu.kind == Kind::branch && address != hinted &&
                               site.row->arity == 2 && site.row->fields[0]->reads();
    site.ppe.loads = false;  // its address is not known
    is_spu ? spu.issue(site.spu, address, falls_through ? timing::SpuPipeline::not_taken : 0,
                       site.causes)
           : ppe.issue(site.ppe, address, 0, false, site.causes);
    ledger.note(site, false, pipeline);
  }
  Profile profile;
  profile.workers.push_back(sum_up(is_spu ? "SPU 0" : "PPE thread 0", ledger, pipeline.now()));
  if (is_spu) profile.areas = map_local_store(*program);
  Collector collector;
  collector.add(ledger, 0, *program, program->origin);
  collector.finish(profile, ledger);
  inspect::Timeline timeline(1);
  close(profile, timeline);
  return profile;
}

}  // namespace synth
