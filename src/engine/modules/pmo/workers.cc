#include "engine/modules/pmo/workers.h"

#include "engine/modules/pmo/options.h"

namespace sspsim::engine {

Workers::Workers(Services& services, Cycle queueLatency)
    : clock_(services.get<GuestClock>()),
      process_(services.get<Process>()),
      threads_(services.get<ThreadScheduler>()),
      queueLatency_(queueLatency) {}

void Workers::queue(Thread& caller, Job job) {
  if (!clock_.timed()) return job(caller);
  caller.spend(queueLatency_);
  jobs_.push_back(std::move(job));
  const bool anyAwake = idle_.size() < started_;
  if (anyAwake && !threads_.hasFreeCore()) return;
  const Cycle time = caller.now() + threads_.wakeLatency();
  if (idle_.empty()) {
    ++started_;
    threads_.start(process_.spawnInKernel([this](Thread& thread) { serve(thread); }), time);
  } else {
    threads_.wake(*idle_.back(), time);
    idle_.pop_back();
  }
}

void Workers::serve(Thread& thread) {
  while (true) {
    if (jobs_.empty()) {
      idle_.push_back(&thread);
      threads_.sleep(thread, kNever);
      continue;
    }
    const Cycle since = thread.now();
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    job(thread);
    thread.spend(0);
    clock_.count(kObjectStats.backgroundCycles, thread.now() - since);
    if (!jobs_.empty() && thread.now() >= thread.sliceEnd()) threads_.yield(thread);
  }
}

}  // namespace sspsim::engine
