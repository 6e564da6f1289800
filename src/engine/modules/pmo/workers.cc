#include "engine/modules/pmo/workers.h"

#include "engine/modules/pmo/options.h"
#include "engine/os/threads/process.h"

namespace sspsim::engine {

void Waiters::spin(Process& process, Thread& thread) {
  spinning_.push_back(&thread);
  thread.core->restartAt(process.block());
}

void Waiters::sleep(Process& process, Thread& thread) {
  sleeping_.push_back(&thread);
  process.sleep(thread, kNever);
}

void Waiters::wakeAll(Process& process, Thread& waker) {
  const Cycle time = waker.task.time;
  for (Thread* thread : std::exchange(spinning_, {})) {
    process.unblock(*thread, std::max(time, thread->task.time));
  }
  for (Thread* thread : std::exchange(sleeping_, {})) {
    process.wake(*thread, time + process.kernel.wakeLatency());
  }
}

void Workers::queue(Thread& caller, Job job) {
  if (!process_.timed) return job(caller);
  process_.kernel.paging.spend(caller, queueLatency_);
  jobs_.push_back(std::move(job));
  const bool anyAwake = idle_.size() < started_;
  if (anyAwake && !process_.hasFreeCore()) return;
  const Cycle time = caller.task.time + process_.kernel.wakeLatency();
  if (idle_.empty()) {
    ++started_;
    process_.start(process_.spawnInKernel([this](Thread& thread) { serve(thread); }), time);
  } else {
    process_.wake(*idle_.back(), time);
    idle_.pop_back();
  }
}

void Workers::serve(Thread& thread) {
  while (true) {
    if (jobs_.empty()) {
      idle_.push_back(&thread);
      process_.sleep(thread, kNever);
      continue;
    }
    const Cycle since = thread.task.time;
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    job(thread);
    process_.kernel.paging.spend(thread, 0);
    process_.stats[kObjectStats.backgroundCycles] += thread.task.time - since;
    if (!jobs_.empty() && thread.task.time >= thread.sliceEnd) process_.yield(thread);
  }
}

}  // namespace sspsim::engine
