#include "engine/os/threads/futexes.h"

#include <algorithm>

#include "engine/isa/syscall_abi.h"

namespace sspsim::engine {

void Futexes::wait(Thread& thread, uint64_t address, uint32_t expected, Cycle until) {
  if (thread.memory().read<uint32_t>(address) != expected) throw SyscallError{EAGAIN};
  // One in a section keeps its core, so it is sure to run if it is the one to be woken.
  waiters_.insert(thread.inSection() ? waiters_.begin() : waiters_.end(), {&thread, address});
  threads_.sleep(thread, until, "waiting on the futex at " + hex(address));
  const auto unwoken = std::find_if(waiters_.begin(), waiters_.end(),
                                    [&](const Waiter& waiter) { return waiter.thread == &thread; });
  if (unwoken == waiters_.end()) return;
  waiters_.erase(unwoken);
  throw SyscallError{ETIMEDOUT};
}

int64_t Futexes::wake(Thread& waker, uint64_t address, int64_t most) {
  int64_t woken = 0;
  for (auto waiter = waiters_.begin(); waiter != waiters_.end() && woken < most;) {
    // One that has timed out stays in the list until it has a core again.
    if (waiter->address != address || waiter->thread->state() != Thread::State::kSleeping) {
      ++waiter;
      continue;
    }
    threads_.wake(*waiter->thread, waker.now() + threads_.wakeLatency());
    waiter = waiters_.erase(waiter);
    ++woken;
  }
  return woken;
}

void Futexes::threadExits(Thread& thread) {
  const uint64_t address = clearAtExit_[thread.id()];
  clearAtExit_.erase(thread.id());
  if (address == 0) return;
  thread.memory().write(address, uint32_t{0});
  wake(thread, address, 1);
}

}  // namespace sspsim::engine
