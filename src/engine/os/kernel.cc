#include "engine/os/kernel.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include <algorithm>

#include "engine/os/threads/process.h"

namespace sspsim::engine {

namespace {

const Parameter kCallLatency{"os.syscall_latency",
                             Kind::kTime,
                             100 * kNs,
                             {0, 1000 * kUs},
                             "What a system call costs. The kernel's own code is not simulated."};
const Parameter kWakeLatency{
    "os.wake_latency",
    Kind::kTime,
    kUs,
    {0, 1000 * kUs},
    "From a futex wake or a clone to the other thread's first instruction."};

void writeZeros(Thread& thread, uint64_t address, size_t size) {
  if (address != 0) thread.copyOut(address, std::string(size, 0).data(), size);
}

}  // namespace

Kernel::Kernel(Process& process, const Settings& settings, Stats& stats, const Streams& streams)
    : paging(process, settings, stats),
      dax(process, paging),
      swap(process, settings),
      files(process, streams, dax, swap, settings[kSeed]),
      signals(process, settings),
      notes(process, settings, stats),
      objects(process, settings),
      process_(process),
      frequency_(settings[kFrequency]),
      dramBytes_(settings[kDramSize]),
      callLatency_(settings.cycles(kCallLatency)),
      wakeLatency_(settings.cycles(kWakeLatency)),
      random_(settings[kSeed]),
      break_(process.program.initialBreak) {}

void Kernel::call(Thread& thread) {
  Cpu& cpu = thread.cpu;
  const Call call{thread,
                  cpu.get(UC_X86_REG_RAX),
                  {cpu.get(UC_X86_REG_RDI), cpu.get(UC_X86_REG_RSI), cpu.get(UC_X86_REG_RDX),
                   cpu.get(UC_X86_REG_R10), cpu.get(UC_X86_REG_R8), cpu.get(UC_X86_REG_R9)}};
  if (call.number != SYS_sched_yield) ++process_.changes;
  thread.inKernel = true;
  if (process_.timed) {
    process_.advanceTo(thread.settle() + callLatency_);
    thread.core->restartAt(thread.task.time);
  }
  Result result;
  try {
    for (const auto group :
         {&Kernel::fileCall, &Kernel::pathCall, &Kernel::memoryCall, &Kernel::threadCall,
          &Kernel::timeCall, &Kernel::systemCall, &Kernel::objectCall}) {
      if (!result) result = (this->*group)(call);
    }
    if (!result) result = objects.call(thread, call.number, call.argument);
  } catch (const SyscallError& error) {
    result = -error.number;
  }
  if (!result) throw GuestError("unsupported system call " + std::to_string(call.number));
  cpu.set(UC_X86_REG_RAX, *result);
  thread.inKernel = false;
}

Kernel::Result Kernel::systemCall(const Call& call) {
  Thread& thread = call.thread;
  const auto& [a, b, c, d, e, f] = call.argument;
  switch (call.number) {
    case SYS_uname: {
      const utsname name{"Linux", "sspsim", "6.1.0", "#1", "x86_64", ""};
      thread.copyOut(a, &name, sizeof name);
      return 0;
    }
    case SYS_getrlimit:
    case SYS_prlimit64: {
      const bool old = call.number == SYS_getrlimit;
      const rlimit limit{(old ? a : b) == RLIMIT_STACK ? Program::kStackBytes : RLIM_INFINITY,
                         RLIM_INFINITY};
      if (const uint64_t buffer = old ? b : d) thread.copyOut(buffer, &limit, sizeof limit);
      return 0;
    }
    case SYS_sysinfo: {
      struct sysinfo info{};
      info.totalram = info.freeram = dramBytes_;
      info.mem_unit = 1;
      thread.copyOut(a, &info, sizeof info);
      return 0;
    }
    case SYS_getrandom:
      for (uint64_t done = 0; done < b; done += kWordBytes) {
        const uint64_t word = mix(random_ += kChecksumSeed);
        thread.copyOut(a + done, &word, std::min<uint64_t>(kWordBytes, b - done));
      }
      return b;
    case SYS_getrusage:
      writeZeros(thread, b, sizeof(rusage));
      return 0;
    case SYS_rt_sigaction:
      return signals.action(thread, a, b, c);
    case SYS_rt_sigprocmask:
      return Signals::mask(thread, a, b, c);
    case SYS_rt_sigreturn:
      return Signals::resume(thread);
    case SYS_sigaltstack:
      return Signals::alternateStack(thread, a, b);
    case SYS_getuid:
    case SYS_geteuid:
    case SYS_getgid:
    case SYS_getegid:
    case SYS_getppid:
      return 1;
    case SYS_set_robust_list:
    case SYS_sched_setaffinity:
      return 0;
    case SYS_prctl:
      return a == PR_SET_NAME ? Result(0) : std::nullopt;
    case SYS_rseq:
      return -ENOSYS;
    default:
      return std::nullopt;
  }
}

}  // namespace sspsim::engine
