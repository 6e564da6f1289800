#include "engine/os/signals/signals.h"

#include "engine/isa/signal_frame.h"
#include "engine/isa/syscall_abi.h"

namespace sspsim::engine {
namespace {

const Parameter kSignalLatency{"os.signal_latency",
                               Kind::kTime,
                               kUs,
                               {0, 1000 * kUs},
                               "From a page fault to the first instruction of the guest's SIGSEGV "
                               "handler. An assumption."};
const Stat kSignals{"os.signals", "signals", "Page faults passed to the guest's handler."};

constexpr uint64_t kMostRepeats = 10000, kLeastStackBytes = 2048;

uint64_t bitOf(uint64_t signal) { return uint64_t{1} << (signal - 1); }

}  // namespace

Signals::Signals(const Settings& settings, const GuestClock& clock, SideEffects& sideEffects,
                 const AddressSpace& space, const Shootdowns& shootdowns)
    : settings_(settings),
      clock_(clock),
      sideEffects_(sideEffects),
      space_(space),
      shootdowns_(shootdowns) {}

void Signals::setAction(Thread& thread, uint64_t signal, uint64_t wanted, uint64_t old) {
  if (signal == 0 || signal >= actions_.size()) throw SyscallError{EINVAL};
  if (wanted != 0 && (signal == SIGKILL || signal == SIGSTOP)) throw SyscallError{EINVAL};
  const Action before = actions_[signal];
  if (wanted != 0) actions_[signal] = thread.memory().read<Action>(wanted);
  thread.memory().writeUnlessNull(old, before);
}

void Signals::setMask(Thread& thread, uint64_t how, uint64_t wanted, uint64_t old) {
  const uint64_t before = stateOf(thread).blocked;
  if (wanted != 0) {
    if (how > SIG_SETMASK) throw SyscallError{EINVAL};
    const auto set = thread.memory().read<uint64_t>(wanted);
    stateOf(thread).blocked = std::array{before | set, before & ~set, set}[how];
  }
  thread.memory().writeUnlessNull(old, before);
}

void Signals::inheritMask(const Thread& child, const Thread& parent) {
  stateOf(child).blocked = stateOf(parent).blocked;
}

bool Signals::onAlternateStack(const Thread& thread) {
  const ThreadState& state = stateOf(thread);
  return thread.executor().get(Register::kRsp) - state.stack - 1 < state.stackBytes;
}

stack_t Signals::describeAlternateStack(const Thread& thread) {
  const ThreadState& state = stateOf(thread);
  const int inUse = onAlternateStack(thread) ? SS_ONSTACK : 0;
  stack_t stack{};
  stack.ss_sp = reinterpret_cast<void*>(state.stack);  // NOLINT(performance-no-int-to-ptr)
  stack.ss_flags = state.stackBytes == 0 ? SS_DISABLE : inUse;
  stack.ss_size = state.stackBytes;
  return stack;
}

void Signals::setAlternateStack(Thread& thread, uint64_t wanted, uint64_t old) {
  const stack_t before = describeAlternateStack(thread);
  if (wanted != 0) {
    if (onAlternateStack(thread)) throw SyscallError{EPERM};
    auto stack = thread.memory().read<stack_t>(wanted);
    if ((stack.ss_flags & SS_DISABLE) != 0) {
      stack = {};
    } else if (stack.ss_size < kLeastStackBytes) {
      throw SyscallError{ENOMEM};
    }
    stateOf(thread).stack = reinterpret_cast<uint64_t>(stack.ss_sp);
    stateOf(thread).stackBytes = stack.ss_size;
  }
  thread.memory().writeUnlessNull(old, before);
}

bool Signals::handlesFaults(const Thread& thread) {
  constexpr uint64_t kIgnore = 1;
  return actions_[SIGSEGV].handler > kIgnore && (stateOf(thread).blocked & bitOf(SIGSEGV)) == 0;
}

void Signals::refuseEndlessFault(const Thread& thread, const PageFault& fault) {
  ThreadState& state = stateOf(thread);
  const std::array<uint64_t, 3> which{fault.address, thread.executor().pc(), shootdowns_.count()};
  if (std::exchange(state.fault, which) != which) state.repeats = 0;
  if (++state.repeats < kMostRepeats) return;
  throw GuestError(fault.what() + (", which the handler has returned to " +
                                   std::to_string(kMostRepeats) + " times and not mended"));
}

void Signals::deliver(Thread& thread, const PageFault& fault) {
  refuseEndlessFault(thread, fault);
  Executor& executor = thread.executor();
  ThreadState& state = stateOf(thread);
  const Action action = actions_[SIGSEGV];

  const bool switchesStack =
      (action.flags & SA_ONSTACK) != 0 && state.stackBytes != 0 && !onAlternateStack(thread);
  const SignalFrame::Place place(switchesStack ? state.stack + state.stackBytes
                                               : SignalFrame::belowRedZone(executor));
  SignalFrame frame{};
  frame.describe(fault, !space_.isFree(fault.address / kPageBytes * kPageBytes, 1));
  frame.save(executor, place);
  frame.returnAddress = action.restorer;
  frame.context.stack = describeAlternateStack(thread);
  frame.context.mask = state.blocked;
  try {
    thread.memory().write(place.floats, executor.floats().legacy);
    thread.memory().write(place.frame, frame);
  } catch (const SyscallError&) {
    throw GuestError(fault.what() + std::string(", with no room on the stack for the handler"));
  }

  state.blocked |= action.mask | ((action.flags & SA_NODEFER) != 0 ? 0 : bitOf(SIGSEGV));
  if ((action.flags & SA_RESETHAND) != 0) actions_[SIGSEGV] = {};
  frame.prepareHandler(executor, place);
  executor.continueAt(action.handler);
  sideEffects_.note();
  if (!clock_.timed()) return;
  clock_.count(kSignals);
  thread.resumeAt(thread.core().drain(0) + settings_.cycles(kSignalLatency));
}

uint64_t Signals::returnFromHandler(Thread& thread) {
  Executor& executor = thread.executor();
  try {
    const auto frame = thread.memory().read<SignalFrame>(SignalFrame::addressAtReturn(executor));
    executor.setFloats({thread.memory().read<_libc_fpstate>(frame.floatsAddress()), {}, {}});
    executor.continueAt(frame.restore(executor));
    stateOf(thread).blocked = frame.context.mask;
  } catch (const SyscallError&) {
    throw GuestError("a signal handler returns to a damaged frame");
  }
  return executor.get(Register::kRax);
}

}  // namespace sspsim::engine
