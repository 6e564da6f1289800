#pragma once

#include <array>
#include <csignal>
#include <map>

#include "engine/os/paging/shootdowns.h"
#include "engine/os/threads/side_effects.h"

namespace sspsim::engine {

// Signal actions and masks, and the delivery of SIGSEGV. No other signal is sent.
class Signals {
 public:
  Signals(const Settings& settings, const GuestClock& clock, SideEffects& sideEffects,
          const AddressSpace& space, const Shootdowns& shootdowns);

  // rt_sigaction, rt_sigprocmask and sigaltstack. `wanted` and `old` are addresses, or zero.
  void setAction(Thread& thread, uint64_t signal, uint64_t wanted, uint64_t old);
  void setMask(Thread& thread, uint64_t how, uint64_t wanted, uint64_t old);
  void setAlternateStack(Thread& thread, uint64_t wanted, uint64_t old);
  // rt_sigreturn. Returns the interrupted code's RAX, so that the call's result leaves it alone.
  uint64_t returnFromHandler(Thread& thread);
  void inheritMask(const Thread& child, const Thread& parent);

  bool handlesFaults(const Thread& thread);
  // The thread's registers are those before the faulting instruction.
  void deliver(Thread& thread, const PageFault& fault);

 private:
  struct Action {
    uint64_t handler, flags, restorer, mask;
  };
  struct ThreadState {
    uint64_t blocked = 0, stack = 0, stackBytes = 0;
    // The latest fault, and how often it has come back with no mapping changed.
    std::array<uint64_t, 3> fault{};
    uint64_t repeats = 0;
  };

  ThreadState& stateOf(const Thread& thread) { return threads_[thread.id()]; }
  bool onAlternateStack(const Thread& thread);
  stack_t describeAlternateStack(const Thread& thread);
  void refuseEndlessFault(const Thread& thread, const PageFault& fault);

  const Settings& settings_;
  const GuestClock& clock_;
  SideEffects& sideEffects_;
  const AddressSpace& space_;
  const Shootdowns& shootdowns_;
  std::array<Action, 65> actions_{};
  std::map<int, ThreadState> threads_;
};

}  // namespace sspsim::engine
