#pragma once

#include <array>
#include <csignal>
#include <optional>
#include <vector>

#include "engine/os/threads/side_effects.h"
#include "engine/os/threads/thread_scheduler.h"

namespace sspsim::engine {

// Which signals are pending and blocked, what each is to do, and which thread will take it. A set
// of signals is a mask. Calls throw SyscallError.
class Signals {
 public:
  static constexpr int kLast = 64;

  // As rt_sigaction takes it.
  struct Action {
    bool hasHandler() const { return handler > 1; }

    uint64_t handler, flags, restorer, mask;
  };

  Signals(ThreadScheduler& threads, SideEffects& sideEffects)
      : threads_(threads), sideEffects_(sideEffects) {}

  static uint64_t setOf(int signal) { return uint64_t{1} << (signal - 1); }
  // As the guest's own call would send it.
  static siginfo_t describe(int signal, int code);

  const Action& action(int signal) const;
  void setAction(int signal, const Action& action, Cycle time);
  bool ignores(int signal) const;

  void block(Thread& thread, uint64_t set);
  // For a call that has a mask of its own at this address, unless that is null.
  void blockDuringCall(Thread& thread, uint64_t address);
  // Puts back the mask that blockDuringCall replaced, if any.
  void endCall(Thread& thread);

  // To the process, if `target` is null. A timer's that is pending already gains overruns instead,
  // and their number is returned. False from hasRoom means that a real-time one would be lost.
  int send(Thread* target, const siginfo_t& info, Cycle time);
  bool hasRoom(Thread* target);
  uint64_t pendingFor(Thread& thread) const;
  // Removes the lowest of the set that is pending.
  std::optional<siginfo_t> take(Thread& thread, uint64_t set);
  // rt_sigtimedwait. Empty if `until` comes first.
  std::optional<siginfo_t> await(Thread& thread, uint64_t set, Cycle until);
  void threadExits(Thread& thread) { block(thread, ~uint64_t{0}); }

 private:
  using Queue = std::vector<siginfo_t>;

  Queue& queueOf(Thread* target) { return target != nullptr ? target->signals().pending : shared_; }
  // Works out again which threads have one due.
  void review(Cycle time);

  ThreadScheduler& threads_;
  SideEffects& sideEffects_;
  std::array<Action, kLast + 1> actions_{};
  Queue shared_;
};

}  // namespace sspsim::engine
