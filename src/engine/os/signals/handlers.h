#pragma once

#include <map>
#include <string>

#include "engine/isa/signal_frame.h"
#include "engine/isa/syscall_abi.h"
#include "engine/os/paging/shootdowns.h"
#include "engine/os/signals/signals.h"

namespace sspsim::engine {

// Sends a thread into the guest's signal handlers, and back. A signal that would end the process
// throws GuestError instead.
class SignalHandlers {
 public:
  SignalHandlers(const Settings& settings, const GuestClock& clock, SideEffects& sideEffects,
                 Signals& signals, const Shootdowns& shootdowns);

  // sigaltstack. `wanted` and `old` are addresses, or zero.
  void setAlternateStack(Thread& thread, uint64_t wanted, uint64_t old);
  // rt_sigreturn. Returns the interrupted code's RAX, so that the call's result leaves it alone.
  uint64_t returnFromHandler(Thread& thread);

  // Takes each that is due. The handlers return to Executor::nextPc.
  void deliver(Thread& thread);
  // The same, after the system call of that number has been cut short.
  void deliverInCall(Thread& thread, uint64_t number, Interrupted how);

  // An exception's signal cannot be blocked or ignored, so without a handler it ends the run.
  bool handles(Thread& thread, int signal) const;
  // The thread's registers are those before the instruction. `what` words it for an error.
  void deliverException(Thread& thread, const SignalFrame::Cause& cause, const std::string& what);

 private:
  struct ThreadState {
    uint64_t stack = 0, stackBytes = 0;
    // The latest exception, and how often a handler has returned to it with nothing changed.
    std::array<uint64_t, 3> exception{};
    RegisterSnapshot registers{};
    uint64_t repeats = 0;
    bool returned = false;
  };

  ThreadState& stateOf(const Thread& thread) { return threads_[thread.id()]; }
  bool onAlternateStack(const Thread& thread);
  stack_t describeAlternateStack(const Thread& thread);
  std::optional<siginfo_t> nextToHandle(Thread& thread);
  void enter(Thread& thread, const SignalFrame::Cause& cause, const std::string& what);
  void refuseEndlessRepeats(const Thread& thread, const SignalFrame::Cause& cause,
                            const std::string& what);

  const Settings& settings_;
  const GuestClock& clock_;
  SideEffects& sideEffects_;
  Signals& signals_;
  const Shootdowns& shootdowns_;
  std::map<int, ThreadState> threads_;
};

}  // namespace sspsim::engine
