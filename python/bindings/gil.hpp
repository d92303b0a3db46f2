// Giving up the GIL and taking it again. At exit, Python ends a thread that asks for it by
// unwinding its stack, which no destructor survives; such a thread sleeps here until the process is
// gone.
#pragma once

#include <pybind11/pybind11.h>
#include <unistd.h>

namespace synth::python {

auto or_sleep(auto take_gil) noexcept {
  try {
    return take_gil();
  } catch (...) {
    while (true) pause();
  }
}

class Unlocked {
 public:
  Unlocked() = default;
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() {
    or_sleep([this] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

/// Whether or not the thread has the GIL already.
class Locked {
 public:
  Locked() = default;
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_ = or_sleep(PyGILState_Ensure);
};

auto unlocked(auto action) {
  const Unlocked release;
  return action();
}

}  // namespace synth::python
