// The system calls that make, end, signal, suspend and wake threads.
#include <asm/prctl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include "engine/os/signals/signals.h"
#include "engine/os/syscalls/linux_calls.h"
#include "engine/os/threads/futexes.h"
#include "engine/os/threads/process.h"
#include "engine/os/threads/wall_clock.h"

namespace sspsim::engine {
namespace {

// As clone3 takes them.
struct CloneArguments {
  uint64_t flags, pidFd, childTid, parentTid, exitSignal, stack, stackSize, tls;
};

int startThread(Thread& parent, Process& process, ThreadScheduler& threads, Futexes& futexes,
                Signals& signals, const CloneArguments& arguments) {
  const auto has = [&](uint64_t flag) { return (arguments.flags & flag) != 0; };
  if (!has(CLONE_THREAD)) {
    throw GuestError("unsupported system call: a guest can start threads, but not processes");
  }
  parent.user().endSetup();
  Thread& child = process.spawn(addressAfterSyscall(parent.executor()));
  inheritRegisters(child.executor(), parent.executor(), arguments.stack + arguments.stackSize);
  signals.inheritMask(child, parent);
  if (has(CLONE_SETTLS)) child.executor().set(Register::kFsBase, arguments.tls);
  if (has(CLONE_CHILD_CLEARTID)) futexes.clearAtExit(child, arguments.childTid);
  if (has(CLONE_PARENT_SETTID)) parent.memory().write(arguments.parentTid, child.id());
  threads.start(child, parent.now() + threads.wakeLatency());
  return child.id();
}

void addLifeCycleCalls(SyscallTable& table) {
  table.add(SYS_clone, [](Thread& parent, Process& process, ThreadScheduler& threads,
                          Futexes& futexes, Signals& signals, uint64_t flags, uint64_t stack,
                          uint64_t parentTid, uint64_t childTid, uint64_t tls) {
    return startThread(parent, process, threads, futexes, signals,
                       {flags, 0, childTid, parentTid, 0, stack, 0, tls});
  });
  table.add(SYS_clone3, [](Thread& parent, Process& process, ThreadScheduler& threads,
                           Futexes& futexes, Signals& signals, uint64_t arguments) {
    return startThread(parent, process, threads, futexes, signals,
                       parent.memory().read<CloneArguments>(arguments));
  });
  table.add(SYS_exit, [](Thread& thread, Process& process, Futexes& futexes, uint8_t status) {
    futexes.threadExits(thread);
    process.exitThread(thread, status);
  });
  table.add(SYS_exit_group,
            [](Thread& thread, Process& process, uint8_t status) { process.exit(thread, status); });
  table.add(SYS_set_tid_address, [](Thread& thread, Futexes& futexes, uint64_t address) {
    futexes.clearAtExit(thread, address);
    return thread.id();
  });
  table.add(SYS_gettid, [](Thread& thread) { return thread.id(); });
  table.add(SYS_getpid, [] { return Process::kId; });
  table.add(SYS_arch_prctl, [](Thread& thread, uint64_t command, uint64_t address) {
    if (command != ARCH_SET_FS) throw SyscallError{EINVAL};
    thread.executor().set(Register::kFsBase, address);
  });
  table.add(SYS_set_robust_list, [] {});
  table.add(SYS_rseq, [] { return -ENOSYS; });
}

int64_t futex(Thread& thread, Futexes& futexes, WallClock& clock, uint64_t address,
              uint64_t operation, uint32_t value, uint64_t timeout) {
  const uint64_t command = operation & FUTEX_CMD_MASK & 0x7f;
  if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET) {
    return futexes.wake(thread, address, static_cast<int32_t>(value));
  }
  if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) {
    throw GuestError("unsupported futex operation " + std::to_string(command));
  }
  const bool absolute = command == FUTEX_WAIT_BITSET;
  const Cycle until =
      timeout != 0 ? clock.deadline(thread, thread.memory().read<timespec>(timeout), absolute)
                   : kNever;
  futexes.wait(thread, address, value, until);
  return 0;
}

void addSchedulingCalls(SyscallTable& table) {
  table.add(SYS_futex, futex);
  table.add(SYS_sched_yield, &ThreadScheduler::yield);
  table.add(SYS_sched_setaffinity, [] {});
  table.add(SYS_sched_getaffinity, [](Thread& thread, ThreadScheduler& threads, int /*id*/,
                                      uint64_t /*size*/, uint64_t buffer) {
    const uint64_t mask = ~uint64_t{0} >> (kMaxCores - threads.cores());
    thread.memory().write(buffer, mask);
    return sizeof mask;
  });
  table.add(SYS_getcpu, [](Thread& thread, uint64_t core, uint64_t node) {
    thread.memory().writeUnlessNull<uint32_t>(core, thread.core().id());
    thread.memory().writeUnlessNull<uint32_t>(node, 0);
  });
}

void sleepUntil(Thread& thread, ThreadScheduler& threads, const WallClock& clock, uint64_t time,
                bool absolute) {
  threads.sleep(thread, clock.deadline(thread, thread.memory().read<timespec>(time), absolute));
}

void addTimeCalls(SyscallTable& table) {
  table.add(SYS_clock_gettime, [](Thread& thread, WallClock& clock, int /*id*/, uint64_t buffer) {
    thread.memory().writeUnlessNull(buffer, clock.now(thread));
  });
  table.add(SYS_clock_getres, [](Thread& thread, int /*id*/, uint64_t buffer) {
    thread.memory().writeUnlessNull(buffer, timespec{0, 1});
  });
  table.add(SYS_gettimeofday, [](Thread& thread, WallClock& clock, uint64_t buffer) {
    const timespec now = clock.now(thread);
    thread.memory().writeUnlessNull(buffer, timeval{now.tv_sec, now.tv_nsec / 1000});
  });
  table.add(SYS_time, [](Thread& thread, WallClock& clock, uint64_t buffer) {
    const time_t seconds = clock.now(thread).tv_sec;
    thread.memory().writeUnlessNull(buffer, seconds);
    return seconds;
  });
  table.add(SYS_nanosleep, [](Thread& thread, ThreadScheduler& threads, WallClock& clock,
                              uint64_t time) { sleepUntil(thread, threads, clock, time, false); });
  table.add(SYS_clock_nanosleep, [](Thread& thread, ThreadScheduler& threads, WallClock& clock,
                                    int /*id*/, uint64_t flags, uint64_t time) {
    sleepUntil(thread, threads, clock, time, (flags & TIMER_ABSTIME) != 0);
  });
  table.add(SYS_pause, [](Thread& thread, ThreadScheduler& threads) {
    threads.sleep(thread, kNever);
    return -EINTR;
  });
}

// No signal that the guest sends is delivered, so any but the null signal ends the run.
void sendSignal(int /*target*/, uint64_t signal) {
  if (signal == 0) return;
  throw GuestError(signal == SIGABRT ? "the guest called abort()"
                                     : "the guest raised signal " + std::to_string(signal));
}

void addSignalCalls(SyscallTable& table) {
  table.add({SYS_kill, SYS_tkill}, sendSignal);
  table.add(SYS_tgkill,
            [](int /*process*/, int target, uint64_t signal) { sendSignal(target, signal); });
  table.add(SYS_rt_sigaction, &Signals::setAction);
  table.add(SYS_rt_sigprocmask, &Signals::setMask);
  table.add(SYS_rt_sigreturn, &Signals::returnFromHandler);
  table.add(SYS_sigaltstack, &Signals::setAlternateStack);
}

}  // namespace

void addThreadCalls(SyscallTable& table) {
  addLifeCycleCalls(table);
  addSchedulingCalls(table);
  addTimeCalls(table);
  addSignalCalls(table);
}

}  // namespace sspsim::engine
