#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "engine/core/cores.h"
#include "engine/os/threads/thread.h"

namespace sspsim::engine {

// Shares the cores among the threads. A thread keeps its core until it sleeps, or until its time
// slice ends while another wants one. Inside a section it keeps it regardless.
class ThreadScheduler {
 public:
  using Threads = std::vector<std::unique_ptr<Thread>>;

  ThreadScheduler(const Settings& settings, Scheduler& scheduler, const Cores& cores,
                  const GuestClock& clock);

  // In the order in which they were added.
  const Threads& threads() const { return threads_; }
  // It runs once it has been started.
  Thread& add(std::unique_ptr<Thread> thread) { return *threads_.emplace_back(std::move(thread)); }
  void removeExited();
  // Null unless a thread of the guest's has this id, and has not exited.
  Thread* find(int id) const;
  // Null while the core is free.
  Thread* on(CoreId core) const { return occupants_[core]; }
  // The one whose fiber this is; null unless that is a guest's.
  Thread* current() const;
  // How long one has run by that time; or, if it is null, all of the guest's.
  Cycle cpuTime(const Thread* thread, Cycle time);

  size_t cores() const { return cores_.size(); }
  bool coreIsWanted() const { return !wantCore_.empty(); }
  bool hasFreeCore() const;
  // From one thread's start or wake of another to that one's first instruction.
  Cycle wakeLatency() const { return wakeLatency_; }

  void start(Thread& thread, Cycle time);
  void wake(Thread& thread, Cycle time);
  // A signal is due. It wakes an interruptible sleeper, and stops user code at its next block.
  void interrupt(Thread& thread, Cycle time);
  // A thread on a core that it may no longer have leaves it at its next block outside a section.
  void setAffinity(Thread& thread, uint64_t cores, Cycle time);

  // The rest is for the running thread.
  // Returns when woken, or at `until`. The report of a deadlock gives the reason.
  void sleep(Thread& thread, Cycle until, std::string reason = "asleep");
  // The same, but it also returns for a signal. Throws Interrupted if one is due already.
  void sleepInterruptibly(Thread& thread, Cycle until, std::string reason, bool restarts);
  // Lets a waiting thread have the core, if there is one.
  void yield(Thread& thread);
  // Before a BEGIN. Waits while the section would take the last core that is outside one, since a
  // thread that wants a core may hold a lock that the sections need.
  void keepOneCoreOutsideSections(Thread& thread);
  [[noreturn]] void exit(Thread& thread);

 private:
  void setState(Thread& thread, Thread::State state, Cycle time);
  void releaseCore(Thread& thread, Cycle time);
  void assignCores(Cycle time);

  Scheduler& scheduler_;
  const Cores& cores_;
  const GuestClock& clock_;
  const Cycle timeSlice_, wakeLatency_;
  Cycle removedCpuTime_ = 0, latestCpuTime_ = 0;
  Threads threads_;
  std::vector<Thread*> occupants_;  // By core.
  std::deque<Thread*> wantCore_;
};

}  // namespace sspsim::engine
