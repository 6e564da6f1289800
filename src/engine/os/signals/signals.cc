#include "engine/os/signals/signals.h"

#include <algorithm>

#include "engine/isa/syscall_abi.h"
#include "engine/os/threads/process.h"

namespace sspsim::engine {
namespace {

constexpr int kFirstRealTime = 32;
constexpr size_t kMostQueued = 4096;
const uint64_t kUnblockable = Signals::setOf(SIGKILL) | Signals::setOf(SIGSTOP);

uint64_t setIn(const std::vector<siginfo_t>& queue) {
  uint64_t set = 0;
  for (const siginfo_t& info : queue) set |= Signals::setOf(info.si_signo);
  return set;
}

}  // namespace

siginfo_t Signals::describe(int signal, int code) {
  siginfo_t info{};
  info.si_signo = signal;
  info.si_code = code;
  if (code == SI_KERNEL) return info;
  info.si_pid = Process::kId;
  info.si_uid = Process::kUser;
  return info;
}

const Signals::Action& Signals::action(int signal) const {
  if (signal < 1 || signal > kLast) throw SyscallError{EINVAL};
  return actions_[signal];
}

void Signals::setAction(int signal, const Action& action, Cycle time) {
  if ((setOf(signal) & kUnblockable) != 0) throw SyscallError{EINVAL};
  actions_.at(signal) = action;
  if (!ignores(signal)) return;
  const auto discard = [&](Queue& queue) {
    const auto isIt = [&](const siginfo_t& info) { return info.si_signo == signal; };
    queue.erase(std::remove_if(queue.begin(), queue.end(), isIt), queue.end());
  };
  discard(shared_);
  for (const auto& thread : threads_.threads()) discard(thread->signals().pending);
  review(time);
}

bool Signals::ignores(int signal) const {
  if (actions_[signal].handler != 0) return !actions_[signal].hasHandler();
  return signal == SIGCHLD || signal == SIGCONT || signal == SIGURG || signal == SIGWINCH;
}

void Signals::block(Thread& thread, uint64_t set) {
  thread.signals().blocked = set & ~kUnblockable;
  review(thread.now());
}

void Signals::blockDuringCall(Thread& thread, uint64_t address) {
  if (address == 0) return;
  const auto set = thread.memory().read<uint64_t>(address);
  thread.signals().blockedAfterCall = thread.signals().blocked;
  block(thread, set);
}

void Signals::endCall(Thread& thread) {
  if (const auto set = std::exchange(thread.signals().blockedAfterCall, std::nullopt)) {
    block(thread, *set);
  }
}

bool Signals::hasRoom(Thread* target) { return queueOf(target).size() < kMostQueued; }

int Signals::send(Thread* target, const siginfo_t& info, Cycle time) {
  const int signal = info.si_signo;
  const auto blocks = [&](const auto& thread) {
    return (target == nullptr || thread.get() == target) &&
           thread->state() != Thread::State::kExited &&
           (thread->signals().blocked & setOf(signal)) != 0;
  };
  const bool blocked = std::any_of(threads_.threads().begin(), threads_.threads().end(), blocks);
  if (ignores(signal) && !blocked) return 0;
  const bool ofTimer = info.si_code == SI_TIMER;
  for (siginfo_t& queued : queueOf(target)) {
    if (ofTimer && queued.si_code == SI_TIMER && queued.si_timerid == info.si_timerid) {
      return queued.si_overrun = static_cast<int>(
                 std::min<int64_t>(int64_t{queued.si_overrun} + info.si_overrun + 1, INT32_MAX));
    }
    if (!ofTimer && queued.si_signo == signal && signal < kFirstRealTime) return 0;
  }
  queueOf(target).push_back(info);
  review(time);
  return ofTimer ? info.si_overrun : 0;
}

uint64_t Signals::pendingFor(Thread& thread) const {
  return setIn(thread.signals().pending) | setIn(shared_);
}

std::optional<siginfo_t> Signals::take(Thread& thread, uint64_t set) {
  for (Queue* queue : {&thread.signals().pending, &shared_}) {
    const int lowest = __builtin_ffsll(static_cast<int64_t>(setIn(*queue) & set));
    if (lowest == 0) continue;
    const auto found = std::find_if(queue->begin(), queue->end(),
                                    [&](const siginfo_t& info) { return info.si_signo == lowest; });
    const siginfo_t info = *found;
    queue->erase(found);
    review(thread.now());
    return info;
  }
  return std::nullopt;
}

std::optional<siginfo_t> Signals::await(Thread& thread, uint64_t set, Cycle until) {
  set &= ~kUnblockable;
  while (true) {
    if (auto info = take(thread, set)) return info;
    if (thread.now() >= until) return std::nullopt;
    if (thread.signals().due) throw Interrupted{false};  // Before `awaited` needs undoing.
    thread.signals().awaited = set;
    threads_.sleepInterruptibly(thread, until, "waiting for a signal", false);
    thread.signals().awaited = 0;
    review(thread.now());
  }
}

// As on Linux, the process's go to its first thread unless that blocks them.
void Signals::review(Cycle time) {
  uint64_t unclaimed = setIn(shared_);
  for (const auto& thread : threads_.threads()) {
    if (!thread->isGuests() || thread->state() == Thread::State::kExited) continue;
    Thread::SignalState& state = thread->signals();
    const uint64_t open = ~state.blocked | state.awaited;
    const bool due = ((setIn(state.pending) | unclaimed) & open) != 0;
    unclaimed &= ~open;
    if (std::exchange(state.due, due) || !due) continue;
    sideEffects_.note();
    threads_.interrupt(*thread, time);
  }
}

}  // namespace sspsim::engine
