#include "inspect/timeline.hpp"

#include <algorithm>
#include <functional>

namespace synth::inspect {

using std::uint64_t;

void Timeline::cover(uint64_t end) {
  for (; end > capacity * width_; width_ *= 2) {
    for (Intervals& intervals : workers_) {
      for (std::size_t i = 0; i < capacity / 2; ++i)
        std::ranges::transform(intervals[2 * i], intervals[2 * i + 1], intervals[i].begin(),
                               std::plus());
      std::fill(intervals.begin() + capacity / 2, intervals.end(), Profile::Interval{});
    }
  }
}

void Timeline::add(std::size_t worker, Profile::Activity activity, uint64_t begin, uint64_t end) {
  cover(end);
  while (begin < end) {
    const uint64_t index = begin / width_;
    const uint64_t part = std::min(end, (index + 1) * width_) - begin;
    workers_[worker][index][static_cast<std::size_t>(activity)] += part;
    begin += part;
  }
}

void Timeline::finish(Profile& profile) {
  cover(profile.cycles);
  profile.interval = width_;
  for (std::size_t worker = 0; worker < workers_.size(); ++worker) {
    Profile::Worker& own = profile.workers[worker];
    own.timeline = workers_[worker];
    own.timeline.resize((profile.cycles + width_ - 1) / width_);
    uint64_t left = own.cycles;
    for (auto& [compute, dma_wait, other_wait, get, put] : own.timeline) {
      const uint64_t length = std::min(left, width_);
      compute = length - std::min(length, dma_wait + other_wait);
      get = std::min(get, width_);
      put = std::min(put, width_);
      left -= length;
    }
  }
}

}  // namespace synth::inspect
