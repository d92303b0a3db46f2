#include "runtime/company.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "support/fork.hpp"

namespace synth::runtime {
namespace {

std::atomic<int> brief_runs = 0;

struct LastingRuns {
  std::map<const Presence*, std::vector<machine::Span>> written;
  ForkSafeMutex mutex{[this] {
    written.clear();
    brief_runs = 0;
  }};
};

LastingRuns& lasting_runs() {
  static auto& runs = *new LastingRuns;  // never destroyed: a pool thread may outlive main
  return runs;
}

}  // namespace

void Presence::enter() {
  state_ = State::brief;
  ++brief_runs;
}

void Presence::enter(std::vector<machine::Span> written) {
  const std::lock_guard lock(lasting_runs().mutex);
  lasting_runs().written[this] = std::move(written);
  state_ = State::lasting;
}

void Presence::leave() {
  const State before = std::exchange(state_, State::absent);
  if (before == State::brief) --brief_runs;
  if (before != State::lasting) return;
  const std::lock_guard lock(lasting_runs().mutex);
  lasting_runs().written.erase(this);
}

bool Presence::has_company(const std::vector<machine::Span>& arrays) {
  const std::lock_guard lock(lasting_runs().mutex);
  return brief_runs > 1 || std::ranges::any_of(lasting_runs().written, [&](const auto& run) {
           return std::ranges::find_first_of(run.second, arrays, &machine::Span::overlaps) !=
                  run.second.end();
         });
}

}  // namespace synth::runtime
