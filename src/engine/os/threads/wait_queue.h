#pragma once

#include <algorithm>
#include <vector>

#include "engine/os/threads/thread_scheduler.h"

namespace sspsim::engine {

// Threads that wait in the kernel for something to change.
class WaitQueue {
 public:
  explicit WaitQueue(ThreadScheduler& threads) : threads_(threads) {}

  // The thread keeps its core, so whatever it waits for must have one.
  void spin(Thread& thread) {
    spinning_.push_back(&thread);
    thread.core().restartAt(thread.block(thread.now()));
  }
  // The queue may be gone by the time this returns.
  void sleep(Thread& thread) {
    sleeping_.push_back(&thread);
    threads_.sleep(thread, kNever);
  }
  void wakeAll(const Thread& waker) {
    for (Thread* thread : std::exchange(spinning_, {})) {
      thread->unblock(std::max(waker.now(), thread->now()));
    }
    for (Thread* thread : std::exchange(sleeping_, {})) {
      threads_.wake(*thread, waker.now() + threads_.wakeLatency());
    }
  }

 private:
  ThreadScheduler& threads_;
  std::vector<Thread*> spinning_, sleeping_;
};

}  // namespace sspsim::engine
