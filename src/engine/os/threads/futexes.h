#pragma once

#include <deque>
#include <map>

#include "engine/os/threads/thread_scheduler.h"

namespace sspsim::engine {

// The threads that sleep on a word of the guest's memory.
class Futexes {
 public:
  static constexpr uint32_t kAnyBit = ~0U;
  // What the kernel does for a thread as it exits. Each is an address, or zero.
  struct AtExit {
    uint64_t clearedWord = 0;  // It is cleared, and one of its waiters woken.
    uint64_t robustList = 0;   // Of the mutexes that it holds, whose next owners are told.
  };

  explicit Futexes(ThreadScheduler& threads) : threads_(threads) {}

  // Throws SyscallError if the word has another value, or if `until` comes first.
  void wait(Thread& thread, uint64_t address, uint32_t expected, Cycle until,
            uint32_t bits = kAnyBit);
  // Each returns how many waiters it woke, or moved.
  int64_t wake(Thread& waker, uint64_t address, int64_t most, uint32_t bits = kAnyBit);
  int64_t requeue(uint64_t from, uint64_t to, int64_t most);

  AtExit& atExit(const Thread& thread) { return atExit_[thread.id()]; }
  void threadExits(Thread& thread);

 private:
  struct Waiter {
    // One that has timed out stays in the list until it has a core again.
    bool sleepsOn(uint64_t word) const {
      return address == word && thread->state() == Thread::State::kSleeping;
    }

    Thread* thread;
    uint64_t address;
    uint32_t bits;
  };

  void abandonMutexes(Thread& thread, uint64_t list);

  ThreadScheduler& threads_;
  std::deque<Waiter> waiters_;
  std::map<int, AtExit> atExit_;  // By thread.
};

}  // namespace sspsim::engine
