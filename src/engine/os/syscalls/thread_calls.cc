// The system calls that make, end, place, suspend and wake threads.
#include <asm/prctl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "engine/os/files/persistent_malloc.h"
#include "engine/os/signals/signals.h"
#include "engine/os/syscalls/linux_calls.h"
#include "engine/os/threads/clocks.h"
#include "engine/os/threads/futexes.h"
#include "engine/os/threads/process.h"

namespace sspsim::engine {
namespace {

// As clone3 takes them.
struct CloneArguments {
  uint64_t flags, pidFd, childTid, parentTid, exitSignal, stack, stackSize, tls;
};

int startThread(Thread& parent, Services& services, const CloneArguments& arguments) {
  const auto has = [&](uint64_t flags) { return (arguments.flags & flags) == flags; };
  if (!has(CLONE_THREAD | CLONE_VM | CLONE_SIGHAND | CLONE_FILES)) throw UnknownCall{"fork"};
  auto& threads = services.get<ThreadScheduler>();
  parent.user().endSetup();
  Thread& child = services.get<Process>().spawn(parent.executor().nextPc());
  const uint64_t stack = arguments.stack + arguments.stackSize;
  inheritRegisters(child.executor(), parent.executor(),
                   stack != 0 ? stack : parent.executor().get(Register::kRsp));
  child.name() = parent.name();
  child.signals().blocked = parent.signals().blocked;
  threads.setAffinity(child, parent.affinity(), parent.now());
  if (has(CLONE_SETTLS)) child.executor().set(Register::kFsBase, arguments.tls);
  if (has(CLONE_CHILD_CLEARTID)) {
    services.get<Futexes>().atExit(child).clearedWord = arguments.childTid;
  }
  if (has(CLONE_CHILD_SETTID)) parent.memory().write(arguments.childTid, child.id());
  if (has(CLONE_PARENT_SETTID)) parent.memory().write(arguments.parentTid, child.id());
  threads.start(child, parent.now() + threads.wakeLatency());
  return child.id();
}

void controlSegments(Thread& thread, PersistentMalloc& persistent, int command, uint64_t address) {
  const bool ofFs = command == ARCH_SET_FS || command == ARCH_GET_FS;
  const Register base = ofFs ? Register::kFsBase : Register::kGsBase;
  if (command == ARCH_GET_FS || command == ARCH_GET_GS) {
    return thread.memory().write(address, thread.executor().get(base));
  }
  requireValid(command == ARCH_SET_FS || command == ARCH_SET_GS);
  thread.executor().set(base, address);
  if (ofFs) persistent.start(thread);
}

void controlProcess(Thread& thread, int command, uint64_t address) {
  std::array<char, Process::kLongestName + 1> name{};
  // What lies beyond are the extensions that programs probe for, such as PR_SET_VMA.
  constexpr int kLastCommand = 100;
  requireValid(command > 0 && command <= kLastCommand);
  if (command != PR_SET_NAME && command != PR_GET_NAME) {
    throw UnknownCall{"prctl's option " + std::to_string(command)};
  }
  if (command == PR_SET_NAME) {
    thread.name() = thread.memory().readString(address, Process::kLongestName);
  } else {
    thread.name().copy(name.data(), Process::kLongestName);
    thread.memory().write(address, name);
  }
}

void addLifeCycleCalls(SyscallTable& table) {
  table.add(SYS_clone, [](Thread& parent, Services& services, uint64_t flags, uint64_t stack,
                          uint64_t parentTid, uint64_t childTid, uint64_t tls) {
    return startThread(parent, services, {flags, 0, childTid, parentTid, 0, stack, 0, tls});
  });
  table.add(SYS_clone3, [](Thread& parent, Services& services, uint64_t arguments) {
    return startThread(parent, services, parent.memory().read<CloneArguments>(arguments));
  });
  table.add(SYS_exit, [](Thread& thread, Process& process, Futexes& futexes, Signals& signals,
                         uint8_t status) {
    signals.threadExits(thread);
    futexes.threadExits(thread);
    process.exitThread(thread, status);
  });
  table.add(SYS_exit_group,
            [](Thread& thread, Process& process, uint8_t status) { process.exit(thread, status); });
  table.add(SYS_set_tid_address, [](Thread& thread, Futexes& futexes, uint64_t address) {
    futexes.atExit(thread).clearedWord = address;
    return thread.id();
  });
  table.add(SYS_set_robust_list, [](Thread& thread, Futexes& futexes, uint64_t list) {
    futexes.atExit(thread).robustList = list;
  });
  table.add(SYS_gettid, [](Thread& thread) { return thread.id(); });
  table.add(SYS_arch_prctl, controlSegments);
  table.add(SYS_prctl, controlProcess);
  // Every glibc program tries it, and none needs it, so it is not worth a remark.
  table.add(SYS_rseq, [] { return -ENOSYS; });
}

// FUTEX_WAKE_OP's change of a word. Returns whether its old value passes the comparison.
bool changeAndCompare(Thread& thread, uint64_t address, uint32_t encoded) {
  const auto field = [&](unsigned shift) { return static_cast<int32_t>(encoded << shift) >> 20; };
  const unsigned change = encoded >> 28 & 7, comparison = encoded >> 24 & 15;
  if (change > FUTEX_OP_XOR || comparison > FUTEX_OP_CMP_GE) throw SyscallError{ENOSYS};
  const uint32_t operand = encoded >> 31 != 0 ? 1U << (field(8) & 31) : field(8);
  const auto old = thread.memory().read<uint32_t>(address);
  thread.memory().write(address, std::array{operand, old + operand, old | operand, old & ~operand,
                                            old ^ operand}[change]);
  const int32_t left = static_cast<int32_t>(old), right = field(20);
  return std::array{left == right, left != right, left<right, left <= right, left> right,
                    left >= right}[comparison];
}

// `fourth` is a timeout's address, or a count.
int64_t futex(Thread& thread, Futexes& futexes, Clocks& clocks, uint64_t address, int operation,
              int32_t value, uint64_t fourth, uint64_t other, uint32_t last) {
  const int command = operation & FUTEX_CMD_MASK;
  const auto count = static_cast<int32_t>(fourth);
  const bool hasBits = command == FUTEX_WAIT_BITSET || command == FUTEX_WAKE_BITSET;
  const uint32_t bits = hasBits ? last : Futexes::kAnyBit;
  requireValid(address % sizeof value == 0 && bits != 0);
  switch (command) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
      futexes.wait(thread, address, value, clocks.deadline(thread, fourth, hasBits), bits);
      return 0;
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET:
      return futexes.wake(thread, address, std::max(value, 1), bits);
    case FUTEX_CMP_REQUEUE:
      if (thread.memory().read<uint32_t>(address) != last) throw SyscallError{EAGAIN};
      [[fallthrough]];
    case FUTEX_REQUEUE: {
      requireValid(value >= 0 && count >= 0);
      const int64_t woken = futexes.wake(thread, address, value);
      return woken + futexes.requeue(address, other, count);
    }
    case FUTEX_WAKE_OP: {
      const bool passes = changeAndCompare(thread, other, last);
      const int64_t woken = futexes.wake(thread, address, std::max(value, 1));
      return woken + (passes ? futexes.wake(thread, other, std::max(count, 1)) : 0);
    }
    default:
      throw UnknownCall{"futex's operation " + std::to_string(command)};
  }
}

// Zero stands for the caller.
Thread& threadOf(Thread& caller, const ThreadScheduler& threads, int id) {
  Thread* const found = id == 0 ? &caller : threads.find(id);
  if (found == nullptr) throw SyscallError{ESRCH};
  return *found;
}

uint64_t allCores(const ThreadScheduler& threads) {
  return ~uint64_t{0} >> (kMaxCores - threads.cores());
}

void addSchedulingCalls(SyscallTable& table) {
  table.add(SYS_futex, futex);
  table.add(SYS_sched_yield, &ThreadScheduler::yield);
  table.add(SYS_sched_setaffinity,
            [](Thread& caller, ThreadScheduler& threads, int id, unsigned size, uint64_t buffer) {
              uint64_t cores = 0;
              caller.memory().copyIn(&cores, buffer, std::min<uint64_t>(size, sizeof cores));
              Thread& thread = threadOf(caller, threads, id);
              requireValid((cores & allCores(threads)) != 0);
              threads.setAffinity(thread, cores, caller.now());
              if (!caller.mayUse(caller.core().id())) threads.yield(caller);
            });
  table.add(SYS_sched_getaffinity,
            [](Thread& caller, ThreadScheduler& threads, int id, unsigned size, uint64_t buffer) {
              requireValid(size != 0 && size % kWordBytes == 0);
              const uint64_t cores = threadOf(caller, threads, id).affinity() & allCores(threads);
              caller.memory().write(buffer, cores);
              return sizeof cores;
            });
  table.add(SYS_getcpu, [](Thread& thread, uint64_t core, uint64_t node) {
    thread.memory().writeUnlessNull<uint32_t>(core, thread.core().id());
    thread.memory().writeUnlessNull<uint32_t>(node, 0);
  });
  // There is one policy, and the user may choose no other.
  table.add(SYS_sched_getscheduler, [](Thread& caller, ThreadScheduler& threads, int id) {
    threadOf(caller, threads, id);
    return SCHED_OTHER;
  });
  table.add(SYS_sched_getparam,
            [](Thread& thread, int /*id*/, uint64_t buffer) { thread.memory().write(buffer, 0); });
  table.add(SYS_sched_setscheduler,
            [](int /*id*/, int policy) { return policy == SCHED_OTHER ? 0 : -EPERM; });
  table.add(SYS_sched_get_priority_max,
            [](int policy) { return policy == SCHED_FIFO || policy == SCHED_RR ? 99 : 0; });
  table.add(SYS_sched_get_priority_min,
            [](int policy) { return policy == SCHED_FIFO || policy == SCHED_RR ? 1 : 0; });
  table.add(SYS_getpriority, [] { return 20; });  // A niceness of zero.
}

}  // namespace

void addThreadCalls(SyscallTable& table) {
  addLifeCycleCalls(table);
  addSchedulingCalls(table);
}

}  // namespace sspsim::engine
