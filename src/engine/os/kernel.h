#pragma once

#include "engine/os/files/dax_files.h"
#include "engine/os/files/file_system.h"
#include "engine/os/files/host_volume.h"
#include "engine/os/files/kernel_volume.h"
#include "engine/os/files/persistent_malloc.h"
#include "engine/os/files/random_device.h"
#include "engine/os/files/swap_device.h"
#include "engine/os/module.h"
#include "engine/os/resource_limits.h"
#include "engine/os/signals/page_faults.h"
#include "engine/os/signals/signal_timers.h"
#include "engine/os/threads/futexes.h"
#include "engine/os/threads/process.h"

namespace sspsim::engine {

// Puts the parts of the OS together, offers each as a service, and takes system calls.
class Kernel {
 public:
  // `services` holds the settings, the hardware, the guest's clock, the program and the remarks.
  // `module` is the optional one that the design names, or null.
  Kernel(Services& services, const Streams& streams, const ModuleInfo* module,
         Process::MakeUserMode makeUserMode);

  // Carries out the call in the thread's registers, and charges for it.
  void syscall(Thread& thread);
  // Linux's calls and every module's.
  static const SyscallTable& syscalls();

 private:
  Services& services_;
  const Settings& settings_;
  const GuestClock& clock_;
  AddressSpace& space_;
  Machine& machine_;
  const Cycle syscallLatency_;

  SideEffects sideEffects_;
  RunLoop runLoop_;
  ThreadScheduler threads_;
  Process process_;
  Futexes futexes_{threads_};
  Clocks clocks_{clock_, threads_, settings_[kFrequency]};
  Timers timers_{clocks_, services_.get<Scheduler>(), runLoop_};

  KernelMemory memory_;
  Shootdowns shootdowns_;
  Signals signals_{threads_, sideEffects_};
  SignalHandlers handlers_{settings_, clock_, sideEffects_, signals_, shootdowns_};
  SignalTimers signalTimers_{timers_, signals_, threads_};
  FirstUses firstUses_{settings_, clock_, space_, machine_};
  PageFaults pageFaults_{space_, firstUses_, handlers_};

  Dax dax_{space_, memory_, services_.get<Remarks>()};
  PersistentMalloc persistentMalloc_{settings_, space_, dax_, memory_};
  FileGuards guards_;
  SwapDevice swap_{settings_, clock_, threads_};
  RandomDevice random_{dax_, settings_[kSeed]};
  FileEvents fileEvents_{threads_};
  FileLocks fileLocks_{fileEvents_};
  HostVolume hostVolume_;
  DaxVolume daxVolume_{{dax_, guards_, space_, clocks_}, services_.get<Remarks>()};
  KernelVolume kernelVolume_{services_};
  FileTable files_{fileLocks_, fileEvents_};
  FileSystem fileSystem_{files_, hostVolume_, daxVolume_, kernelVolume_};
  ResourceLimits limits_{files_, services_.get<Program>()};

  Modules modules_;
};

}  // namespace sspsim::engine
