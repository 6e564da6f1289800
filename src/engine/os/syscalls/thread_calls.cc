// The system calls that make, end, suspend and wake threads.
#include <asm/prctl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>
#include <ctime>

#include "engine/os/threads/process.h"

namespace sspsim::engine {
namespace {

constexpr uint64_t kNanosecondsPerSecond = 1000000000, kSyscallBytes = 2;
// In seconds: a longer sleep would overflow the cycle count, and is taken as for ever.
constexpr int64_t kLongestSleep = 100000000;

uint64_t scale(uint64_t value, uint64_t numerator, uint64_t denominator) {
  return static_cast<uint64_t>(static_cast<__uint128_t>(value) * numerator / denominator);
}

}  // namespace

Kernel::Result Kernel::threadCall(const Call& call) {
  Thread& thread = call.thread;
  const auto& [a, b, c, d, e, f] = call.argument;
  switch (call.number) {
    case SYS_clone:
      return clone(thread, {a, 0, d, c, 0, b, 0, e});
    case SYS_clone3: {
      CloneArguments arguments{};
      thread.copyIn(&arguments, a, sizeof arguments);
      return clone(thread, arguments);
    }
    case SYS_exit:
      if (thread.clearOnExit != 0) {
        const uint32_t zero = 0;
        thread.copyOut(thread.clearOnExit, &zero, sizeof zero);
        wakeFutex(thread.clearOnExit, 1, thread.task.time);
      }
      process_.exitThread(thread, static_cast<uint8_t>(a));
    case SYS_exit_group:
      process_.exit(thread, static_cast<uint8_t>(a));
    case SYS_kill:
    case SYS_tkill:
    case SYS_tgkill: {
      const uint64_t signal = call.number == SYS_tgkill ? c : b;
      if (signal == 0) return 0;
      throw GuestError(signal == SIGABRT ? "the guest called abort()"
                                         : "the guest raised signal " + std::to_string(signal));
    }
    case SYS_futex:
      return futex(call);
    case SYS_sched_yield:
      process_.yield(thread);
      return 0;
    case SYS_set_tid_address:
      thread.clearOnExit = a;
      return thread.id;
    case SYS_gettid:
      return thread.id;
    case SYS_getpid:
      return Process::kFirstId;
    case SYS_arch_prctl:
      if (a != ARCH_SET_FS) return -EINVAL;
      thread.cpu.set(UC_X86_REG_FS_BASE, b);
      return 0;
    case SYS_sched_getaffinity: {
      const uint64_t mask = ~uint64_t{0} >> (kMaxCores - process_.cores());
      thread.copyOut(c, &mask, sizeof mask);
      return sizeof mask;
    }
    case SYS_getcpu: {
      const uint32_t core = thread.core->id(), node = 0;
      if (a != 0) thread.copyOut(a, &core, sizeof core);
      if (b != 0) thread.copyOut(b, &node, sizeof node);
      return 0;
    }
    default:
      return std::nullopt;
  }
}

int64_t Kernel::clone(Thread& parent, const CloneArguments& arguments) {
  if ((arguments.flags & CLONE_THREAD) == 0) {
    throw GuestError("unsupported system call: a guest can start threads, but not processes");
  }
  if (!process_.timed) process_.control(parent, SSP_BELL_SETUP_END);
  Thread& child = process_.spawn(parent.cpu.get(UC_X86_REG_RIP) + kSyscallBytes);
  for (const int reg : Cpu::kGprs) child.cpu.set(reg, parent.cpu.get(reg));
  for (const int reg : {UC_X86_REG_FS_BASE, UC_X86_REG_MXCSR, UC_X86_REG_FPCW}) {
    child.cpu.set(reg, parent.cpu.get(reg));
  }
  child.signals.blocked = parent.signals.blocked;
  child.cpu.set(UC_X86_REG_RAX, 0);
  child.cpu.set(UC_X86_REG_RSP, arguments.stack + arguments.stackSize);
  if ((arguments.flags & CLONE_SETTLS) != 0) child.cpu.set(UC_X86_REG_FS_BASE, arguments.tls);
  if ((arguments.flags & CLONE_CHILD_CLEARTID) != 0) child.clearOnExit = arguments.childTid;
  if ((arguments.flags & CLONE_PARENT_SETTID) != 0) {
    parent.copyOut(arguments.parentTid, &child.id, sizeof child.id);
  }
  process_.start(child, parent.task.time + wakeLatency_);
  return child.id;
}

int64_t Kernel::futex(const Call& call) {
  Thread& thread = call.thread;
  const auto& [address, operation, value, timeout, e, f] = call.argument;
  const uint64_t command = operation & FUTEX_CMD_MASK & 0x7f;
  if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET) {
    return wakeFutex(address, static_cast<int32_t>(value), thread.task.time);
  }
  if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) {
    throw GuestError("unsupported futex operation " + std::to_string(command));
  }
  const Cycle until =
      timeout != 0 ? deadline(thread, timeout, command == FUTEX_WAIT_BITSET) : kNever;
  uint32_t found = 0;
  thread.copyIn(&found, address, sizeof found);
  if (found != static_cast<uint32_t>(value)) return -EAGAIN;
  thread.futex = address;
  // One in a section keeps its core, so it is sure to run if it is the one to be woken.
  futexWaiters_.insert(process_.inSection(thread) ? futexWaiters_.begin() : futexWaiters_.end(),
                       &thread);
  process_.sleep(thread, until);
  const auto unwoken = std::find(futexWaiters_.begin(), futexWaiters_.end(), &thread);
  if (unwoken == futexWaiters_.end()) return 0;
  futexWaiters_.erase(unwoken);
  return -ETIMEDOUT;
}

int64_t Kernel::wakeFutex(uint64_t address, int64_t most, Cycle time) {
  int64_t woken = 0;
  for (auto waiter = futexWaiters_.begin(); waiter != futexWaiters_.end() && woken < most;) {
    if ((*waiter)->futex != address) {
      ++waiter;
      continue;
    }
    process_.wake(**waiter, time + wakeLatency_);
    waiter = futexWaiters_.erase(waiter);
    ++woken;
  }
  return woken;
}

// Every clock starts at zero, and counts simulated time.
uint64_t Kernel::nanoseconds(const Thread& thread) const {
  return scale(process_.clockAt(thread.task.time), kNanosecondsPerSecond, frequency_);
}

Cycle Kernel::deadline(Thread& thread, uint64_t address, bool absolute) const {
  timespec time{};
  thread.copyIn(&time, address, sizeof time);
  if (time.tv_sec < 0 || static_cast<uint64_t>(time.tv_nsec) >= kNanosecondsPerSecond) {
    throw SyscallError{EINVAL};
  }
  if (time.tv_sec > kLongestSleep) return kNever;
  uint64_t wait = time.tv_sec * kNanosecondsPerSecond + time.tv_nsec;
  if (absolute) wait -= std::min(wait, nanoseconds(thread));
  return thread.task.time + scale(wait + 1, frequency_, kNanosecondsPerSecond) + 1;
}

Kernel::Result Kernel::timeCall(const Call& call) {
  Thread& thread = call.thread;
  const auto& [a, b, c, d, e, f] = call.argument;
  const uint64_t seconds = nanoseconds(thread) / kNanosecondsPerSecond;
  const uint64_t fraction = nanoseconds(thread) % kNanosecondsPerSecond;
  const auto answer = [&](uint64_t buffer, std::array<uint64_t, 2> time) {
    if (buffer != 0) thread.copyOut(buffer, time.data(), sizeof time);
    return 0;
  };
  switch (call.number) {
    case SYS_clock_gettime:
      return answer(b, {seconds, fraction});
    case SYS_clock_getres:
      return answer(b, {0, 1});
    case SYS_gettimeofday:
      return answer(a, {seconds, fraction / 1000});
    case SYS_time:
      if (a != 0) thread.copyOut(a, &seconds, sizeof seconds);
      return seconds;
    case SYS_nanosleep:
      process_.sleep(thread, deadline(thread, a, false));
      return 0;
    case SYS_clock_nanosleep:
      process_.sleep(thread, deadline(thread, c, (b & TIMER_ABSTIME) != 0));
      return 0;
    case SYS_pause:
      process_.sleep(thread, kNever);
      return -EINTR;
    default:
      return std::nullopt;
  }
}

}  // namespace sspsim::engine
