#include "engine/os/kernel.h"

#include <sys/syscall.h>

#include "engine/os/syscalls/linux_calls.h"

namespace sspsim::engine {
namespace {

const Parameter kSyscallLatency{
    "os.syscall_latency",
    Kind::kTime,
    100 * kNs,
    {0, 1000 * kUs},
    "What a system call costs. The kernel's own code is not simulated."};

}  // namespace

Kernel::Kernel(Services& services, const Streams& streams, const ModuleInfo* module,
               Process::MakeUserMode makeUserMode)
    : services_(services),
      settings_(services.get<Settings>()),
      clock_(services.get<GuestClock>()),
      space_(services.get<Program>().space()),
      machine_(services.get<Machine>()),
      syscallLatency_(settings_.cycles(kSyscallLatency)),
      runLoop_(services.get<Scheduler>()),
      threads_(settings_, services.get<Scheduler>(), services.get<Cores>(), clock_),
      process_({services.get<Scheduler>(), runLoop_, clock_, machine_, space_}, threads_,
               services.get<Program>().elf(), std::move(makeUserMode),
               [this](Thread& thread) { modules_.exiting(thread); }),
      memory_(clock_, space_, machine_, services.get<HeapView>()),
      shootdowns_(settings_, clock_, space_, threads_, services.get<Cores>(), machine_.hardware()),
      hostVolume_(streams, runLoop_, space_, clocks_) {
  // The DRAM behind a CXL link is not for anonymous pages.
  space_.limitFrames(space_.dramBytes() - cxlDramBytes(settings_));
  hostVolume_.openStreams(files_);
  services.add(services, *this, space_, sideEffects_, runLoop_, threads_, process_, futexes_,
               clocks_, timers_, memory_, shootdowns_, signals_, handlers_, signalTimers_,
               firstUses_, pageFaults_, dax_, persistentMalloc_, guards_, swap_, random_,
               fileEvents_, fileLocks_, hostVolume_, kernelVolume_, files_, fileSystem_, limits_,
               modules_);
  modules_.load(services, module);
}

const SyscallTable& Kernel::syscalls() {
  static const SyscallTable kTable = [] {
    SyscallTable table;
    for (const auto add :
         {addDescriptorCalls, addPathCalls, addWaitingCalls, addMemoryCalls, addThreadCalls,
          addSignalCalls, addTimeCalls, addSystemCalls, Modules::addSyscalls}) {
      add(table);
    }
    return table;
  }();
  return kTable;
}

void Kernel::syscall(Thread& thread) {
  if (KernelTap* tap = space_.tap()) tap->enter(KernelTap::Call::kSyscall);
  const SyscallRequest request(thread.executor());
  sideEffects_.note(request.number != SYS_sched_yield);
  const Thread::InKernel inKernel(thread);
  if (clock_.timed()) {
    thread.drainToCurrentInstruction();
    thread.resumeAt(thread.now() + syscallLatency_);
  }
  timers_.poll(thread.now());
  std::optional<Interrupted> interrupted;
  try {
    setSyscallResult(thread.executor(),
                     syscalls().call(request.number, request.arguments, thread, services_));
  } catch (const Interrupted& how) {
    interrupted = how;
  }
  if (interrupted) handlers_.deliverInCall(thread, request.number, *interrupted);
  signals_.endCall(thread);
  handlers_.deliver(thread);
  KernelTap* const tap = space_.tap();
  if (tap != nullptr && (interrupted || request.number == SYS_rt_sigreturn))
    return tap->signalled();
  if (tap != nullptr) tap->leave(thread.executor().get(Register::kRax));
}

}  // namespace sspsim::engine
