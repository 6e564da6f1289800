#pragma once

#include "engine/os/files/file_system.h"
#include "engine/os/loader/program.h"
#include "engine/os/module.h"
#include "engine/os/signals/page_faults.h"
#include "engine/os/threads/futexes.h"
#include "engine/os/threads/process.h"
#include "engine/os/threads/wall_clock.h"

namespace sspsim::engine {

// Puts the parts of the OS together, offers each as a service, and takes system calls.
class Kernel {
 public:
  // `services` holds the settings, the hardware, the guest's clock and the program. `module` is the
  // optional one that the design names, or null.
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
  WallClock wallClock_{clock_, settings_[kFrequency]};

  KernelMemory memory_;
  Shootdowns shootdowns_;
  Signals signals_{settings_, clock_, sideEffects_, space_, shootdowns_};
  PageFaults pageFaults_{space_, signals_};

  Dax dax_{space_, memory_};
  FileGuards guards_;
  SwapDevice swap_{settings_, clock_, threads_};
  RandomDevice random_{dax_, settings_[kSeed]};
  FileSystem fileSystem_;
  FileTable files_;

  Modules modules_;
};

}  // namespace sspsim::engine
