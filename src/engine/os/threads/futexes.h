#pragma once

#include <deque>
#include <map>

#include "engine/os/threads/thread_scheduler.h"

namespace sspsim::engine {

// The threads that sleep on a word of the guest's memory.
class Futexes {
 public:
  explicit Futexes(ThreadScheduler& threads) : threads_(threads) {}

  // Throws SyscallError if the word has another value, or if `until` comes first.
  void wait(Thread& thread, uint64_t address, uint32_t expected, Cycle until);
  // Returns how many it woke.
  int64_t wake(Thread& waker, uint64_t address, int64_t most);

  // When the thread exits, the word is cleared and one of its waiters woken. Zero for no word.
  void clearAtExit(const Thread& thread, uint64_t address) { clearAtExit_[thread.id()] = address; }
  void threadExits(Thread& thread);

 private:
  struct Waiter {
    Thread* thread;
    uint64_t address;
  };

  ThreadScheduler& threads_;
  std::deque<Waiter> waiters_;
  std::map<int, uint64_t> clearAtExit_;  // By thread.
};

}  // namespace sspsim::engine
