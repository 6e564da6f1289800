#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "engine/base/services.h"
#include "engine/os/threads/process.h"

namespace sspsim::engine {

// The module's background threads. There are as many as there is work and idle cores for, and they
// compete for cores as the guest's threads do.
class Workers {
 public:
  using Job = std::function<void(Thread&)>;

  Workers(Services& services, Cycle queueLatency);

  // In untimed set-up the caller does the job itself.
  void queue(Thread& caller, Job job);

 private:
  [[noreturn]] void serve(Thread& thread);

  const GuestClock& clock_;
  Process& process_;
  ThreadScheduler& threads_;
  const Cycle queueLatency_;
  std::deque<Job> jobs_;
  std::vector<Thread*> idle_;
  size_t started_ = 0;
};

}  // namespace sspsim::engine
