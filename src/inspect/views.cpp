// A Profile as plain text.
#include <fmt/format.h>

#include <algorithm>

#include "inspect/text.hpp"
#include "support/plural.hpp"
#include "synth/isa/spu.hpp"
#include "synth/runtime/profile.hpp"

namespace synth {
namespace {

using inspect::printable;

constexpr std::size_t most_lines = 8, timeline_width = 64;
/// For the pipeline, by Cause
constexpr std::string_view marks = "#=.DUBHFLCMWW ";

std::string grouped(u64 number) { return fmt::format("{}", fmt::group_digits(number)); }
std::string grouped(u64 number, std::string_view noun) {
  return number == 1 ? plural(1, noun) : fmt::format("{} {}s", grouped(number), noun);
}

double percent(u64 part, u64 whole) {
  return 100 * static_cast<double>(part) / static_cast<double>(std::max<u64>(whole, 1));
}

std::string name_of(std::size_t cause) {
  std::string name(cause_names[cause]);
  std::ranges::replace(name, '_', ' ');
  return name;
}

std::string place_of(Where where) {
  if (where.file == nullptr) return "(no line)";
  const std::string_view file = where.file;
  return printable(fmt::format("{}:{}", file.substr(file.rfind('/') + 1), where.line));
}

std::string list_stalls(const Causes& causes) {
  std::vector<std::string> parts;
  for (auto i = static_cast<std::size_t>(Cause::dependency); i < cause_names.size(); ++i) {
    if (causes.cycles[i] != 0) parts.push_back(name_of(i) + " " + grouped(causes.cycles[i]));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

void add_line(std::string& text, const std::string& line) {
  text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
}

}  // namespace

std::string Profile::summary() const {
  u64 count = 0;
  u64 bytes = 0;
  for (const Worker& worker : workers) {
    count += worker.instructions;
    bytes += worker.bytes_got + worker.bytes_put;
  }
  std::string text = fmt::format("{} ({:.4g} us at 3.2 GHz), {} on {}\n", grouped(cycles, "cycle"),
                                 seconds() * 1e6, grouped(count, "instruction"),
                                 grouped(workers.size(), "worker"));
  if (bytes != 0) {
    text += fmt::format("{} of DMA, {:.1f} GB/s\n", grouped(bytes, "byte"),
                        static_cast<double>(bytes) / seconds() / 1e9);
  }
  if (const auto [work, lookup, dma_wait, write_back, barrier] = overheads;
      lookup + write_back + barrier != 0) {
    const u64 all = work + lookup + dma_wait + write_back + barrier;
    text += fmt::format(
        "SPUs: {:.0f}% work, {:.0f}% lookup, {:.0f}% DMA wait, {:.0f}% write-back, {:.0f}% "
        "barrier\n",
        percent(work, all), percent(lookup, all), percent(dma_wait, all), percent(write_back, all),
        percent(barrier, all));
  }
  for (const std::string& warning : warnings) text += "warning: " + printable(warning) + "\n";
  text += "\n";
  const auto add_share = [&](u64 part, const std::string& what) {
    add_line(text, fmt::format("{:>15} {:5.1f}%  {}", grouped(part), percent(part, causes.total()),
                               what));
  };
  for (std::size_t i = 0; i < cause_names.size(); ++i) {
    if (causes.cycles[i] != 0) add_share(causes.cycles[i], name_of(i));
  }
  text += "\n";
  for (const Line& line : std::span(lines).first(std::min(lines.size(), most_lines)))
    add_share(line.causes.total(), place_of(line.where) + "  " + printable(line.source));
  return text;
}

std::string Profile::listing() const {
  constexpr auto format = "{:>8}  {:<8}{:<30}{:>12}{:>14}  {}";
  std::string text;
  add_line(text,
           fmt::format(format, "address", "pipe", "instruction", "count", "cycles", "stalls"));
  for (const Instruction& each : instructions) {
    if (!each.symbol.empty()) add_line(text, printable(each.symbol) + ":");
    add_line(text,
             fmt::format(format, fmt::format("{:x}", each.address),
                         std::string(each.pipe) + (each.causes[Cause::dual_issue] != 0 ? "+" : ""),
                         each.text, grouped(each.count), grouped(each.causes.total()),
                         list_stalls(each.causes)));
  }
  return text;
}

std::string Profile::pipeline() const {
  std::string text;
  std::array<bool, cause_names.size()> is_shown{};
  const auto stall = [&](u64 length, Cause cause) {
    is_shown[static_cast<std::size_t>(cause)] |= length != 0;
    return std::string(std::min(length, longest_drawn_stall),
                       marks[static_cast<std::size_t>(cause)]);
  };
  std::size_t column = 0;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Step& step = steps[i];
    const Instruction& own = instructions[step.instruction];
    if (i > 0 && steps[i - 1].issues == step.issues) --column;
    const std::string before = stall(step.issues - step.begins, step.before);
    const std::string after = stall(step.ends - step.issues - 1, step.after);
    std::string bar = fmt::format("{}{}#{}", std::string(column, ' '), before, after);
    const std::size_t ready = column + before.size() + own.latency;
    column = bar.size();
    bar.resize(std::max(column, ready), '-');
    add_line(text, fmt::format("{:>10}  {:<8}{:<28}{}", step.issues, own.pipe, own.text, bar));
  }
  text += "# issues  - result under way";
  for (std::size_t i = 0; i < cause_names.size(); ++i) {
    if (is_shown[i]) text += fmt::format("  {} {}", marks[i], name_of(i));
  }
  return text + fmt::format("  (stalls are drawn up to {} cycles)\n", longest_drawn_stall);
}

std::string Profile::timeline() const {
  std::string text;
  for (const Worker& worker : workers) {
    const std::size_t size = worker.timeline.size();
    const std::size_t width = std::min(size, timeline_width);
    std::string work;
    std::string dma;
    for (std::size_t column = 0; column < width; ++column) {
      Interval sum{};
      for (std::size_t i = column * size / width; i < (column + 1) * size / width; ++i)
        std::ranges::transform(sum, worker.timeline[i], sum.begin(), std::plus());
      const auto* const most = std::max_element(sum.begin(), sum.begin() + 3);
      work += *most == 0 ? ' ' : "#MW"[most - sum.begin()];
      dma += " <>x"[(sum[3] != 0 ? 1 : 0) + (sum[4] != 0 ? 2 : 0)];
    }
    text += fmt::format("{:<14}|{}|\n", worker.name, work);
    if (worker.bytes_got + worker.bytes_put != 0) text += fmt::format("{:<14}|{}|\n", "  DMA", dma);
  }
  return text + fmt::format(
                    "# computes  M waits for DMA  W waits for others  < get  > put  x both  "
                    "({})\n",
                    grouped(cycles, "cycle"));
}

std::string Profile::local_store() const {
  if (areas.empty()) return "The program has no local store.\n";
  std::string text;
  u32 end = 0;
  const auto add = [&](u32 address, u32 size, const std::string& name) {
    add_line(text, fmt::format("0x{:05x} {:>8} {:5.1f}%  {}", address, grouped(size),
                               percent(size, spu::local_store_size), printable(name)));
    end = std::max(end, address + size);
  };
  for (const Area& area : areas) {
    if (area.address > end) add(end, area.address - end, "(free)");
    add(area.address, area.size, area.name);
  }
  return text;
}

}  // namespace synth
