#include "object/lines.hpp"

#include <algorithm>

namespace synth::object {

void Lines::each_part(std::size_t first, std::size_t count, auto visit) const {
  const std::size_t end = first + count;
  for (auto next = std::ranges::upper_bound(runs_, first, {}, &Run::first); first < end; ++next) {
    const Run& run = *std::prev(next);
    const std::size_t last = next == runs_.end() ? end : std::min(end, next->first);
    visit(run, std::span(run.entries.get() + (first - run.first), last - first));
    if (last == end) return;
    first = last;
  }
}

Where Lines::operator[](std::size_t index) const {
  Where where;
  each_part(index, index < size_ ? 1 : 0, [&](const Run& run, auto entries) {
    if (entries[0].line != 0) where = {run.file, entries[0].line};
  });
  return where;
}

std::uint32_t Lines::word(std::size_t index) const {
  std::uint32_t found = 0;
  each_part(index, 1, [&](const Run& /*run*/, auto entries) { found = entries[0].word; });
  return found;
}

void Lines::append_words(std::size_t first, std::size_t count,
                         std::vector<std::uint32_t>& to) const {
  each_part(first, count, [&](const Run& /*run*/, auto entries) {
    to.resize(to.size() + entries.size());
    std::ranges::transform(entries, to.end() - std::ssize(entries), &Entry::word);
  });
}

void Lines::add(const Lines& other, std::size_t first, std::size_t count) {
  other.each_part(first, count, [&](const Run& run, auto entries) {
    runs_.push_back({size_, run.file, {run.entries, entries.data()}});
    size_ += entries.size();
  });
  static constexpr char no_file{};
  file_ = &no_file;  // so that the next line begins a run
}

void Lines::begin_run(const char* file) {
  if (next_ == end_) {
    const std::size_t length = std::clamp<std::size_t>(size_, 128, 4096);
    chunk_.reset(new Entry[length]);
    next_ = chunk_.get();
    end_ = next_ + length;
  }
  runs_.push_back({size_, file, {chunk_, next_}});
  file_ = file;
}

}  // namespace synth::object
