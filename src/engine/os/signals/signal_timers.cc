#include "engine/os/signals/signal_timers.h"

#include <algorithm>

#include "engine/isa/syscall_abi.h"

namespace sspsim::engine {
namespace {

constexpr size_t kMostTimers = 1024;

}  // namespace

// As on Linux, a timer of CPU time interrupts the thread that is using that up, if it can.
Thread* SignalTimers::targetFor(Clocks::Id clock, int signal) const {
  Thread* const running = clock.kind != Clocks::Id::Kind::kWall ? threads_.current() : nullptr;
  return running != nullptr && (running->signals().blocked & Signals::setOf(signal)) == 0 ? running
                                                                                          : nullptr;
}

Timers::Timer& SignalTimers::intervalTimer(unsigned which) {
  if (which >= intervalTimers_.size()) throw SyscallError{EINVAL};
  if (intervalTimers_[which] == nullptr) {
    const int signal = std::array{SIGALRM, SIGVTALRM, SIGPROF}[which];
    const auto kind = which == ITIMER_REAL ? Clocks::Id::Kind::kWall : Clocks::Id::Kind::kProcess;
    intervalTimers_[which] =
        timers_.make({kind}, [this, kind, signal](uint64_t /*count*/, Cycle time) {
          signals_.send(targetFor({kind}, signal), Signals::describe(signal, SI_KERNEL), time);
        });
  }
  return *intervalTimers_[which];
}

int SignalTimers::create(Clocks::Id clock, const std::optional<sigevent>& event) {
  if (created_.size() == kMostTimers) throw SyscallError{EAGAIN};
  const int id = nextId_, how = event ? event->sigev_notify : SIGEV_SIGNAL;
  siginfo_t info{};
  info.si_signo = event ? event->sigev_signo : SIGALRM;
  info.si_code = SI_TIMER;
  info.si_timerid = id;
  info.si_value = event ? event->sigev_value : sigval{id};
  const int thread = event && how == SIGEV_THREAD_ID ? event->_sigev_un._tid : 0;
  if (how != SIGEV_NONE) signals_.action(info.si_signo);  // It must be a signal.
  if (how == SIGEV_THREAD_ID ? threads_.find(thread) == nullptr
                             : how < SIGEV_SIGNAL || how > SIGEV_THREAD) {
    throw SyscallError{EINVAL};
  }
  const auto ring = [this, clock, info, how, thread](uint64_t expiries, Cycle time) mutable {
    if (how == SIGEV_NONE) return;
    Thread* const target = thread != 0 ? threads_.find(thread) : targetFor(clock, info.si_signo);
    if (thread != 0 && target == nullptr) return;
    info.si_overrun = static_cast<int>(std::min<uint64_t>(expiries - 1, INT32_MAX));
    at(info.si_timerid).overruns = signals_.send(target, info, time);
  };
  created_[id] = {timers_.make(clock, ring)};
  return nextId_++;
}

SignalTimers::Entry& SignalTimers::at(int id) {
  const auto found = created_.find(id);
  if (found == created_.end()) throw SyscallError{EINVAL};
  return found->second;
}

void SignalTimers::remove(int id) {
  if (created_.erase(id) == 0) throw SyscallError{EINVAL};
}

}  // namespace sspsim::engine
