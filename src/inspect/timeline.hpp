// What each worker did when, in a fixed number of intervals that grow with the run.
#pragma once

#include "synth/runtime/profile.hpp"

namespace synth::inspect {

class Timeline {
 public:
  explicit Timeline(std::size_t workers) : workers_(workers, Intervals(capacity)) {}

  /// For anything but compute, which is what remains.
  void add(std::size_t worker, Profile::Activity activity, std::uint64_t begin, std::uint64_t end);
  /// Fills in the workers of a profile that has their cycles.
  void finish(Profile& profile);

 private:
  using Intervals = std::vector<Profile::Interval>;
  static constexpr std::uint64_t capacity = 512;

  void cover(std::uint64_t end);

  std::vector<Intervals> workers_;
  std::uint64_t width_ = 1;
};

}  // namespace synth::inspect
