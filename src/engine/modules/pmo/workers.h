#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "persist/types.h"

namespace sspsim::engine {

class Process;
class Thread;

// Threads that wait in the kernel for something to change.
class Waiters {
 public:
  // The thread keeps its core, so whatever it waits for must have one.
  void spin(Process& process, Thread& thread);
  void sleep(Process& process, Thread& thread);
  void wakeAll(Process& process, Thread& waker);

 private:
  std::vector<Thread*> spinning_, sleeping_;
};

// The kernel's background threads. There are as many as there is work and idle cores for, and they
// compete for cores as the guest's threads do.
class Workers {
 public:
  using Job = std::function<void(Thread&)>;

  Workers(Process& process, Cycle queueLatency) : process_(process), queueLatency_(queueLatency) {}

  // In untimed set-up the caller does the job itself.
  void queue(Thread& caller, Job job);

 private:
  [[noreturn]] void serve(Thread& thread);

  Process& process_;
  const Cycle queueLatency_;
  std::deque<Job> jobs_;
  std::vector<Thread*> idle_;
  size_t started_ = 0;
};

}  // namespace sspsim::engine
