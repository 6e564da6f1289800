// The system calls that describe the machine and the process.
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "engine/os/files/random_device.h"
#include "engine/os/resource_limits.h"
#include "engine/os/syscalls/linux_calls.h"
#include "engine/os/threads/clocks.h"
#include "engine/os/threads/process.h"

namespace sspsim::engine {
namespace {

void requireSelf(int process) {
  if (process != 0 && process != Process::kId) throw SyscallError{ESRCH};
}

void changeLimit(Thread& thread, ResourceLimits& limits, int process, unsigned resource,
                 uint64_t wanted, uint64_t old) {
  requireSelf(process);
  const rlimit before = limits.get(resource);
  if (wanted != 0 && !limits.set(resource, thread.memory().read<rlimit>(wanted))) {
    throw UnknownCall{"setrlimit of resource " + std::to_string(resource)};
  }
  thread.memory().writeUnlessNull(old, before);
}

void addIdentityCalls(SyscallTable& table) {
  table.add({SYS_getpid, SYS_getpgrp}, [] { return Process::kId; });
  table.add({SYS_getpgid, SYS_getsid}, [](int process) {
    requireSelf(process);
    return Process::kId;
  });
  table.add(SYS_getppid, [] { return 1; });
  table.add({SYS_wait4, SYS_waitid}, [] { return -ECHILD; });
  table.add({SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid}, [] { return Process::kUser; });
  table.add({SYS_getresuid, SYS_getresgid},
            [](Thread& thread, uint64_t real, uint64_t effective, uint64_t saved) {
              for (const uint64_t buffer : {real, effective, saved}) {
                thread.memory().write(buffer, Process::kUser);
              }
            });
  table.add(SYS_getgroups, [] { return 0; });
  table.add({SYS_setuid, SYS_setgid}, requireOwnIds<int>);
  table.add({SYS_setreuid, SYS_setregid}, requireOwnIds<int, int>);
  table.add({SYS_setresuid, SYS_setresgid}, requireOwnIds<int, int, int>);
}

}  // namespace

void addSystemCalls(SyscallTable& table) {
  addIdentityCalls(table);
  table.add(SYS_uname, [](Thread& thread, uint64_t buffer) {
    thread.memory().write(buffer, utsname{"Linux", "sspsim", "6.1.0", "#1", "x86_64", ""});
  });
  table.add(SYS_prlimit64, changeLimit);
  table.add(SYS_getrlimit,
            [](Thread& thread, ResourceLimits& limits, unsigned resource, uint64_t buffer) {
              thread.memory().write(buffer, limits.get(resource));
            });
  table.add(SYS_setrlimit,
            [](Thread& thread, ResourceLimits& limits, unsigned resource, uint64_t wanted) {
              changeLimit(thread, limits, 0, resource, wanted, 0);
            });
  table.add(SYS_sysinfo, [](Thread& thread, const Settings& settings, Clocks& clocks,
                            AddressSpace& space, uint64_t buffer) {
    struct sysinfo info{};
    info.uptime = clocks.wallTime(thread).tv_sec;
    info.totalram = settings[kDramSize];
    info.freeram = space.freeDramBytes();
    info.procs = 1;
    info.mem_unit = 1;
    thread.memory().write(buffer, info);
  });
  table.add(SYS_getrandom, [](Thread& thread, RandomDevice& random, uint64_t buffer, uint64_t size,
                              unsigned flags) {
    constexpr unsigned kInsecure = 4;
    requireValid((flags & ~(GRND_NONBLOCK | GRND_RANDOM | kInsecure)) == 0);
    return random.getrandom(thread, buffer, size);
  });
}

}  // namespace sspsim::engine
