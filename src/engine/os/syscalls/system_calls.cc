// The system calls that describe the machine and the process.
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "engine/os/files/random_device.h"
#include "engine/os/loader/program.h"
#include "engine/os/syscalls/linux_calls.h"

namespace sspsim::engine {
namespace {

void getLimit(Thread& thread, uint64_t resource, uint64_t buffer) {
  const rlim_t soft = resource == RLIMIT_STACK ? Program::kStackBytes : RLIM_INFINITY;
  thread.memory().writeUnlessNull(buffer, rlimit{soft, RLIM_INFINITY});
}

}  // namespace

void addSystemCalls(SyscallTable& table) {
  table.add(SYS_uname, [](Thread& thread, uint64_t buffer) {
    thread.memory().write(buffer, utsname{"Linux", "sspsim", "6.1.0", "#1", "x86_64", ""});
  });
  table.add(SYS_getrlimit, getLimit);
  table.add(SYS_prlimit64, [](Thread& thread, int /*id*/, uint64_t resource, uint64_t /*wanted*/,
                              uint64_t buffer) { getLimit(thread, resource, buffer); });
  table.add(SYS_sysinfo, [](Thread& thread, const Settings& settings, uint64_t buffer) {
    struct sysinfo info{};
    info.totalram = info.freeram = settings[kDramSize];
    info.mem_unit = 1;
    thread.memory().write(buffer, info);
  });
  table.add(SYS_getrandom, &RandomDevice::getrandom);
  table.add(SYS_getrusage, [](Thread& thread, int /*who*/, uint64_t buffer) {
    thread.memory().writeUnlessNull(buffer, rusage{});
  });
  table.add({SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid, SYS_getppid}, [] { return 1; });
  table.add(SYS_prctl, [](uint64_t command) {
    if (command != PR_SET_NAME) refuseSyscall(SYS_prctl);
  });
}

}  // namespace sspsim::engine
