#include "engine/os/signals/handlers.h"

#include <cstring>

namespace sspsim::engine {
namespace {

const Parameter kSignalLatency{"os.signal_latency",
                               Kind::kTime,
                               kUs,
                               {0, 1000 * kUs},
                               "From a fault or another signal to the first instruction of the "
                               "guest's handler. An assumption."};
const Stat kSignals{"os.signals", "signals", "Faults and other signals passed to a handler."};

constexpr uint64_t kMostRepeats = 10000, kLeastStackBytes = 2048;

std::string describeSignal(int signal) {
  return "signal " + std::to_string(signal) + " (" + strsignal(signal) + ")";
}

}  // namespace

SignalHandlers::SignalHandlers(const Settings& settings, const GuestClock& clock,
                               SideEffects& sideEffects, Signals& signals,
                               const Shootdowns& shootdowns)
    : settings_(settings),
      clock_(clock),
      sideEffects_(sideEffects),
      signals_(signals),
      shootdowns_(shootdowns) {}

bool SignalHandlers::onAlternateStack(const Thread& thread) {
  const ThreadState& state = stateOf(thread);
  return thread.executor().get(Register::kRsp) - state.stack - 1 < state.stackBytes;
}

stack_t SignalHandlers::describeAlternateStack(const Thread& thread) {
  const ThreadState& state = stateOf(thread);
  const int inUse = onAlternateStack(thread) ? SS_ONSTACK : 0;
  stack_t stack{};
  stack.ss_sp = reinterpret_cast<void*>(state.stack);  // NOLINT(performance-no-int-to-ptr)
  stack.ss_flags = state.stackBytes == 0 ? SS_DISABLE : inUse;
  stack.ss_size = state.stackBytes;
  return stack;
}

void SignalHandlers::setAlternateStack(Thread& thread, uint64_t wanted, uint64_t old) {
  const stack_t before = describeAlternateStack(thread);
  if (wanted != 0) {
    auto stack = thread.memory().read<stack_t>(wanted);
    if (onAlternateStack(thread)) throw SyscallError{EPERM};
    if (stack.ss_flags == SS_DISABLE) {
      stack = {};
    } else if (stack.ss_flags != 0 && stack.ss_flags != SS_ONSTACK) {
      throw SyscallError{EINVAL};
    } else if (stack.ss_size < kLeastStackBytes) {
      throw SyscallError{ENOMEM};
    }
    stateOf(thread).stack = reinterpret_cast<uint64_t>(stack.ss_sp);
    stateOf(thread).stackBytes = stack.ss_size;
  }
  thread.memory().writeUnlessNull(old, before);
}

std::optional<siginfo_t> SignalHandlers::nextToHandle(Thread& thread) {
  while (thread.signals().due) {
    const std::optional<siginfo_t> info = signals_.take(thread, ~thread.signals().blocked);
    if (!info) break;
    const int signal = info->si_signo;
    if (signals_.action(signal).hasHandler()) return info;
    if (signals_.ignores(signal)) continue;
    throw GuestError(signal == SIGABRT ? "the guest called abort()"
                                       : "the guest raised " + describeSignal(signal));
  }
  return std::nullopt;
}

void SignalHandlers::deliver(Thread& thread) {
  while (const std::optional<siginfo_t> info = nextToHandle(thread)) {
    enter(thread, {*info}, describeSignal(info->si_signo));
  }
}

void SignalHandlers::deliverInCall(Thread& thread, uint64_t number, Interrupted how) {
  Executor& executor = thread.executor();
  const std::optional<siginfo_t> info = nextToHandle(thread);
  if (!info ||
      (how.restartsAfterHandler && (signals_.action(info->si_signo).flags & SA_RESTART) != 0)) {
    executor.set(Register::kRax, number);
    executor.continueAt(executor.pc());
  } else {
    setSyscallResult(executor, -EINTR);
  }
  if (info) enter(thread, {*info}, describeSignal(info->si_signo));
}

bool SignalHandlers::handles(Thread& thread, int signal) const {
  return signals_.action(signal).hasHandler() &&
         (thread.signals().blocked & Signals::setOf(signal)) == 0;
}

void SignalHandlers::refuseEndlessRepeats(const Thread& thread, const SignalFrame::Cause& cause,
                                          const std::string& what) {
  ThreadState& state = stateOf(thread);
  const std::array<uint64_t, 3> which{thread.executor().pc(), cause.address(), shootdowns_.count()};
  const bool same = std::exchange(state.exception, which) == which;
  state.repeats = std::exchange(state.returned, false) && same ? state.repeats + 1 : 0;
  state.registers = thread.executor().snapshot();
  if (state.repeats < kMostRepeats) return;
  throw GuestError(what + ", which the handler has returned to " + std::to_string(kMostRepeats) +
                   " times and not mended");
}

void SignalHandlers::deliverException(Thread& thread, const SignalFrame::Cause& cause,
                                      const std::string& what) {
  refuseEndlessRepeats(thread, cause, what);
  Executor& executor = thread.executor();
  executor.continueAt(cause.info.si_signo == SIGTRAP ? executor.nextPc() : executor.pc());
  enter(thread, cause, what);
}

void SignalHandlers::enter(Thread& thread, const SignalFrame::Cause& cause,
                           const std::string& what) {
  if (KernelTap* tap = thread.memory().tap()) tap->signalled();
  Executor& executor = thread.executor();
  const ThreadState& state = stateOf(thread);
  Thread::SignalState& masks = thread.signals();
  const int signal = cause.info.si_signo;
  const Signals::Action action = signals_.action(signal);

  const bool switchesStack =
      (action.flags & SA_ONSTACK) != 0 && state.stackBytes != 0 && !onAlternateStack(thread);
  const SavedFloats floats(executor.floats());
  const SignalFrame::Place place(
      switchesStack ? state.stack + state.stackBytes : SignalFrame::belowRedZone(executor), floats);
  SignalFrame frame{};
  frame.save(cause, executor, executor.nextPc(), place);
  frame.returnAddress = action.restorer;
  frame.context.stack = describeAlternateStack(thread);
  frame.context.mask = std::exchange(masks.blockedAfterCall, std::nullopt).value_or(masks.blocked);
  try {
    thread.memory().copyOut(place.floats, &floats, floats.bytes());
    thread.memory().write(place.frame, frame);
  } catch (const SyscallError&) {
    throw GuestError(what + ", with no room on the stack for the handler");
  }

  const uint64_t itself = (action.flags & SA_NODEFER) != 0 ? 0 : Signals::setOf(signal);
  signals_.block(thread, masks.blocked | action.mask | itself);
  if ((action.flags & SA_RESETHAND) != 0) signals_.setAction(signal, {}, thread.now());
  frame.prepareHandler(executor, place);
  executor.continueAt(action.handler);
  sideEffects_.note();
  if (!clock_.timed()) return;
  clock_.count(kSignals);
  const Cycle drained = thread.core().drain();
  thread.resumeAt(std::max(drained, thread.now()) + settings_.cycles(kSignalLatency));
}

uint64_t SignalHandlers::returnFromHandler(Thread& thread) {
  Executor& executor = thread.executor();
  try {
    const auto frame = thread.memory().read<SignalFrame>(SignalFrame::addressAtReturn(executor));
    SavedFloats floats;
    thread.memory().copyIn(&floats, frame.floatsAddress(), floats.bytes());
    thread.memory().copyIn(&floats, frame.floatsAddress(), floats.bytes());  // It may say more.
    executor.setFloats(floats.state);
    executor.continueAt(frame.restore(executor));
    signals_.block(thread, frame.context.mask);
  } catch (const SyscallError&) {
    throw GuestError("a signal handler returns to a damaged frame");
  }
  ThreadState& state = stateOf(thread);
  state.returned =
      executor.nextPc() == state.exception[0] && executor.snapshot() == state.registers;
  return executor.get(Register::kRax);
}

}  // namespace sspsim::engine
