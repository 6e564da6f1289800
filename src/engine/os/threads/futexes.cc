#include "engine/os/threads/futexes.h"

#include <linux/futex.h>

#include <algorithm>

#include "engine/isa/syscall_abi.h"

namespace sspsim::engine {

void Futexes::wait(Thread& thread, uint64_t address, uint32_t expected, Cycle until,
                   uint32_t bits) {
  if (thread.memory().read<uint32_t>(address) != expected) throw SyscallError{EAGAIN};
  const Interrupted interrupted{until == kNever};
  if (thread.signals().due) throw interrupted;
  // One in a section keeps its core, so it is sure to run if it is the one to be woken.
  waiters_.insert(thread.inSection() ? waiters_.begin() : waiters_.end(), {&thread, address, bits});
  threads_.sleepInterruptibly(thread, until, "waiting on the futex at " + hex(address), false);
  const auto unwoken = std::find_if(waiters_.begin(), waiters_.end(),
                                    [&](const Waiter& waiter) { return waiter.thread == &thread; });
  if (unwoken == waiters_.end()) return;
  waiters_.erase(unwoken);
  if (thread.now() < until) throw interrupted;
  throw SyscallError{ETIMEDOUT};
}

int64_t Futexes::wake(Thread& waker, uint64_t address, int64_t most, uint32_t bits) {
  int64_t woken = 0;
  for (auto waiter = waiters_.begin(); waiter != waiters_.end() && woken < most;) {
    if (!waiter->sleepsOn(address) || (waiter->bits & bits) == 0) {
      ++waiter;
      continue;
    }
    threads_.wake(*waiter->thread, waker.now() + threads_.wakeLatency());
    waiter = waiters_.erase(waiter);
    ++woken;
  }
  return woken;
}

int64_t Futexes::requeue(uint64_t from, uint64_t to, int64_t most) {
  int64_t moved = 0;
  for (Waiter& waiter : waiters_) {
    if (moved == most || !waiter.sleepsOn(from)) continue;
    waiter.address = to;
    ++moved;
  }
  return moved;
}

void Futexes::abandonMutexes(Thread& thread, uint64_t list) {
  struct Head {
    uint64_t first, wordOffset, beingTaken;
  };
  const auto head = thread.memory().read<Head>(list);
  const auto abandon = [&](uint64_t entry) {
    const uint64_t address = (entry & ~uint64_t{1}) + head.wordOffset;
    const auto word = thread.memory().read<uint32_t>(address);
    if (static_cast<int>(word & FUTEX_TID_MASK) != thread.id()) return;
    thread.memory().write<uint32_t>(address, (word & FUTEX_WAITERS) | FUTEX_OWNER_DIED);
    wake(thread, address, 1);
  };
  uint64_t entry = head.first;
  for (unsigned count = 0; entry != list && count < ROBUST_LIST_LIMIT; ++count) {
    abandon(std::exchange(entry, thread.memory().read<uint64_t>(entry & ~uint64_t{1})));
  }
  if (head.beingTaken != 0) abandon(head.beingTaken);
}

void Futexes::threadExits(Thread& thread) {
  const AtExit work = atExit(thread);
  atExit_.erase(thread.id());
  try {
    if (work.robustList != 0) abandonMutexes(thread, work.robustList);
  } catch (const SyscallError&) {  // NOLINT(bugprone-empty-catch): as on Linux, the walk ends.
  }
  if (work.clearedWord == 0) return;
  try {
    thread.memory().write(work.clearedWord, uint32_t{0});
  } catch (const SyscallError&) {
    return;
  }
  wake(thread, work.clearedWord, 1);
}

}  // namespace sspsim::engine
