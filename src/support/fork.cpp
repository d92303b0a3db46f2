#include "support/fork.hpp"

#include <pthread.h>

#include <algorithm>
#include <thread>
#include <unordered_set>

namespace synth {

class ForkHandlers {
 public:
  static ForkHandlers& instance() {
    static auto& handlers = *new ForkHandlers;  // never destroyed: a pool thread may outlive main
    return handlers;
  }

  std::mutex mutex;
  std::unordered_set<ForkSafeMutex*> all;

 private:
  ForkHandlers() {
    pthread_atfork([] { instance().lock_all(); }, [] { instance().unlock_all(); },
                   [] {
                     for (const ForkSafeMutex* each : instance().all) {
                       if (each->in_child_) each->in_child_();
                     }
                     instance().unlock_all();
                   });
  }

  /// All or none at a time, since their users take them in orders of their own.
  void lock_all() {
    while (true) {
      mutex.lock();
      const auto busy = std::ranges::find_if_not(all, &ForkSafeMutex::try_lock);
      if (busy == all.end()) return;
      std::ranges::for_each(all.begin(), busy, &ForkSafeMutex::unlock);
      mutex.unlock();
      std::this_thread::yield();
    }
  }

  void unlock_all() {
    std::ranges::for_each(all, &ForkSafeMutex::unlock);
    mutex.unlock();
  }
};

ForkSafeMutex::ForkSafeMutex(std::function<void()> in_child) : in_child_(std::move(in_child)) {
  const std::lock_guard lock(ForkHandlers::instance().mutex);
  ForkHandlers::instance().all.insert(this);
}

ForkSafeMutex::~ForkSafeMutex() {
  const std::lock_guard lock(ForkHandlers::instance().mutex);
  ForkHandlers::instance().all.erase(this);
}

}  // namespace synth
