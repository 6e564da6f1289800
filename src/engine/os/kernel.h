#pragma once

#include <array>
#include <deque>
#include <optional>
#include <string>

#include "engine/modules/pmo/objects.h"
#include "engine/modules/recow/object_views.h"
#include "engine/modules/runtime/notes.h"
#include "engine/os/files/file_system.h"
#include "engine/os/paging/signals.h"
#include "persist/parameters.h"
#include "persist/types.h"

namespace sspsim::engine {

// A string of the guest's, no longer than a path.
std::string textAt(Thread& thread, uint64_t address);

// The Linux system calls that static glibc programs need. One that is not here ends the run.
class Kernel {
 public:
  Kernel(Process& process, const Settings& settings, Stats& stats, const Streams& streams);

  // Carries out the call in the thread's registers.
  void call(Thread& thread);
  Cycle wakeLatency() const { return wakeLatency_; }

  Paging paging;
  Dax dax;
  SwapDevice swap;
  Files files;
  Signals signals;
  Notes notes;
  Objects objects;

 private:
  struct Call {
    Thread& thread;
    uint64_t number;
    std::array<uint64_t, 6> argument;
  };
  // Empty if the call belongs to another group.
  using Result = std::optional<int64_t>;
  struct CloneArguments {
    uint64_t flags, pidFd, childTid, parentTid, exitSignal, stack, stackSize, tls;
  };

  Result fileCall(const Call& call);
  Result pathCall(const Call& call);
  Result memoryCall(const Call& call);
  Result objectCall(const Call& call);
  Result threadCall(const Call& call);
  Result timeCall(const Call& call);
  Result systemCall(const Call& call);

  int64_t transferPieces(const Call& call);
  int64_t describeFileSystem(Thread& thread, bool isDax, uint64_t buffer) const;
  int64_t mapMemory(const Call& call);
  int64_t syncMemory(Thread& thread, uint64_t start, uint64_t bytes, uint64_t flags);
  int64_t moveBreak(uint64_t wanted);
  int64_t clone(Thread& parent, const CloneArguments& arguments);
  int64_t futex(const Call& call);
  int64_t wakeFutex(uint64_t address, int64_t most, Cycle time);
  uint64_t nanoseconds(const Thread& thread) const;
  // The cycle at which a timespec, absolute or from now, falls due.
  Cycle deadline(Thread& thread, uint64_t timespec, bool absolute) const;

  Process& process_;
  const uint64_t frequency_, dramBytes_;
  const Cycle callLatency_, wakeLatency_;
  uint64_t random_, break_;
  std::deque<Thread*> futexWaiters_;
  ObjectViews views_{process_};
};

}  // namespace sspsim::engine
