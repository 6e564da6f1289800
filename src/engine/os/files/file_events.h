#pragma once

#include <algorithm>
#include <vector>

#include "engine/os/files/open_file.h"
#include "engine/os/threads/thread_scheduler.h"

namespace sspsim::engine {

// The threads that wait for a pipe, a lock or any other file. Each looks again at every change.
class FileEvents {
 public:
  explicit FileEvents(ThreadScheduler& threads) : threads_(threads) {}

  // False if `until` comes first. A signal makes it throw Interrupted{restarts}.
  template <typename Ready>
  bool waitUntil(Thread& thread, Cycle until, const char* reason, bool restarts, Ready ready) {
    while (!ready()) {
      if (thread.signals().due) throw Interrupted{restarts};
      if (thread.now() >= until) return false;
      waiters_.push_back(&thread);
      threads_.sleepInterruptibly(thread, until, reason, restarts);
      waiters_.erase(std::find(waiters_.begin(), waiters_.end(), &thread));
    }
    return true;
  }
  // For a read or a write, which O_NONBLOCK makes fail instead.
  template <typename Ready>
  void waitFor(Thread& thread, const OpenFile& file, const char* reason, Ready ready) {
    if ((file.flags() & O_NONBLOCK) != 0 && !ready()) throw SyscallError{EAGAIN};
    waitUntil(thread, kNever, reason, true, ready);
  }

  void notify(Cycle time) {
    for (Thread* thread : waiters_) {
      if (thread->state() != Thread::State::kSleeping) continue;
      threads_.wake(*thread, time + threads_.wakeLatency());
    }
  }

 private:
  ThreadScheduler& threads_;
  std::vector<Thread*> waiters_;
};

}  // namespace sspsim::engine
