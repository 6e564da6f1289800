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

  ThreadScheduler(const Settings& settings, Scheduler& scheduler, const Cores& cores);

  // In the order in which they were added.
  const Threads& threads() const { return threads_; }
  // It runs once it has been started.
  Thread& add(std::unique_ptr<Thread> thread) { return *threads_.emplace_back(std::move(thread)); }
  void removeExited();

  size_t cores() const { return cores_.size(); }
  bool coreIsWanted() const { return !wantCore_.empty(); }
  bool hasFreeCore() const;
  // From one thread's start or wake of another to that one's first instruction.
  Cycle wakeLatency() const { return wakeLatency_; }

  void start(Thread& thread, Cycle time);
  void wake(Thread& thread, Cycle time);

  // The rest is for the running thread.
  // Returns when woken, or at `until`. The report of a deadlock gives the reason.
  void sleep(Thread& thread, Cycle until, std::string reason = "asleep");
  // Lets a waiting thread have the core, if there is one.
  void yield(Thread& thread);
  // Before a BEGIN. Waits while the section would take the last core that is outside one, since a
  // thread that wants a core may hold a lock that the sections need.
  void keepOneCoreOutsideSections(Thread& thread);
  [[noreturn]] void exit(Thread& thread);

 private:
  void releaseCore(Thread& thread, Cycle time);
  void assignCores(Cycle time);

  Scheduler& scheduler_;
  const Cores& cores_;
  const Cycle timeSlice_, wakeLatency_;
  Threads threads_;
  std::vector<Thread*> occupants_;  // By core.
  std::deque<Thread*> wantCore_;
};

}  // namespace sspsim::engine
