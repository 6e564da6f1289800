// The system calls that send, block, handle and wait for signals.
#include <sys/syscall.h>

#include "engine/os/signals/handlers.h"
#include "engine/os/syscalls/linux_calls.h"
#include "engine/os/threads/clocks.h"
#include "engine/os/threads/process.h"

namespace sspsim::engine {
namespace {

// The guest's process, which is alone in its group, if `thread` is empty.
void send(Thread& sender, Services& services, int process, std::optional<int> thread,
          const siginfo_t& info) {
  requireValid(info.si_signo >= 0 && info.si_signo <= Signals::kLast && thread.value_or(1) > 0);
  Thread* const target = thread ? services.get<ThreadScheduler>().find(*thread) : nullptr;
  if ((process != 0 && process != Process::kId && process != -Process::kId) ||
      (thread && target == nullptr)) {
    throw SyscallError{ESRCH};
  }
  auto& signals = services.get<Signals>();
  if (!signals.hasRoom(target)) throw SyscallError{EAGAIN};
  if (info.si_signo != 0) signals.send(target, info, sender.now());
}

siginfo_t givenInfo(Thread& thread, int signal, uint64_t address) {
  auto info = thread.memory().read<siginfo_t>(address);
  info.si_signo = signal;
  return info;
}

void addSendingCalls(SyscallTable& table) {
  table.add(SYS_kill, [](Thread& sender, Services& services, int process, int signal) {
    send(sender, services, process, std::nullopt, Signals::describe(signal, SI_USER));
  });
  table.add(SYS_tkill, [](Thread& sender, Services& services, int thread, int signal) {
    send(sender, services, 0, thread, Signals::describe(signal, SI_TKILL));
  });
  table.add(SYS_tgkill,
            [](Thread& sender, Services& services, int process, int thread, int signal) {
              send(sender, services, process, thread, Signals::describe(signal, SI_TKILL));
            });
  table.add(SYS_rt_sigqueueinfo,
            [](Thread& sender, Services& services, int process, int signal, uint64_t info) {
              send(sender, services, process, std::nullopt, givenInfo(sender, signal, info));
            });
  table.add(SYS_rt_tgsigqueueinfo, [](Thread& sender, Services& services, int process, int thread,
                                      int signal, uint64_t info) {
    send(sender, services, process, thread, givenInfo(sender, signal, info));
  });
}

void setAction(Thread& thread, Signals& signals, int signal, uint64_t wanted, uint64_t old,
               uint64_t bytes) {
  requireSignalSet(bytes);
  const Signals::Action before = signals.action(signal);
  if (wanted != 0) {
    signals.setAction(signal, thread.memory().read<Signals::Action>(wanted), thread.now());
  }
  thread.memory().writeUnlessNull(old, before);
}

void setMask(Thread& thread, Signals& signals, unsigned how, uint64_t wanted, uint64_t old,
             uint64_t bytes) {
  requireSignalSet(bytes);
  const uint64_t before = thread.signals().blocked;
  if (wanted != 0) {
    const auto set = thread.memory().read<uint64_t>(wanted);
    requireValid(how <= SIG_SETMASK);
    signals.block(thread, std::array{before | set, before & ~set, set}[how]);
  }
  thread.memory().writeUnlessNull(old, before);
}

void pauseUntilSignal(Thread& thread, Signals& signals) { signals.await(thread, 0, kNever); }

int awaitSignal(Thread& thread, Signals& signals, Clocks& clocks, uint64_t set, uint64_t buffer,
                uint64_t timeout, uint64_t bytes) {
  requireSignalSet(bytes);
  const std::optional<siginfo_t> info =
      signals.await(thread, thread.memory().read<uint64_t>(set), clocks.deadline(thread, timeout));
  if (!info) throw SyscallError{EAGAIN};
  thread.memory().writeUnlessNull(buffer, *info);
  return info->si_signo;
}

}  // namespace

void addSignalCalls(SyscallTable& table) {
  addSendingCalls(table);
  table.add(SYS_rt_sigaction, setAction);
  table.add(SYS_rt_sigprocmask, setMask);
  table.add(SYS_rt_sigreturn, &SignalHandlers::returnFromHandler);
  table.add(SYS_sigaltstack, &SignalHandlers::setAlternateStack);
  table.add(SYS_rt_sigpending, [](Thread& thread, Signals& signals, uint64_t buffer) {
    thread.memory().write(buffer, signals.pendingFor(thread) & thread.signals().blocked);
  });
  table.add(SYS_pause, pauseUntilSignal);
  table.add(SYS_rt_sigsuspend, [](Thread& thread, Signals& signals, uint64_t mask, uint64_t bytes) {
    requireSignalSet(bytes);
    signals.blockDuringCall(thread, mask);
    pauseUntilSignal(thread, signals);
  });
  table.add(SYS_rt_sigtimedwait, awaitSignal);
}

}  // namespace sspsim::engine
