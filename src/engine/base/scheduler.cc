#include "engine/base/scheduler.h"

#include <algorithm>
#include <utility>

namespace sspsim::engine {
namespace {

const Parameter kQuantum{"sim.quantum",
                         Kind::kCycles,
                         100,
                         {1, 1000000},
                         "How far a core may run ahead of the others between locked instructions, "
                         "flushes, first stores and doorbells, which always keep true order."};

}  // namespace

Scheduler::Scheduler(const Settings& settings, EventQueue& events)
    : events_(events), quantum_(settings[kQuantum]) {}

bool Scheduler::resume() {
  if (!std::exchange(paused_, false)) current_ = pick();
  if (current_ == nullptr) return false;
  events_.setOrigin(current_->origin);
  host_.switchTo(current_->fiber);
  return paused_;
}

void Scheduler::pause() {
  paused_ = true;
  current_->origin = events_.origin();
  current_->fiber.switchTo(host_);
}

void Scheduler::advanceTo(Cycle time) {
  current_->time = time;
  reschedule();
}

Cycle Scheduler::block() {
  Task& task = *current_;
  task.runnable = false;
  runnable_.erase(std::find(runnable_.begin(), runnable_.end(), &task));
  reschedule();
  return task.time;
}

void Scheduler::wake(Task& task, Cycle time) {
  task.time = task.runnable ? std::min(task.time, time) : time;
  if (!std::exchange(task.runnable, true)) runnable_.push_back(&task);
  slowestOther_ = std::min(slowestOther_, task.time);
  woken_ = true;
}

Task* Scheduler::pick() {
  while (true) {
    Task* first = nullptr;
    Cycle earliest = kNever, second = kNever;
    for (Task* task : runnable_) {
      second = std::min(second, std::max(earliest, task->time));
      if (task->time < earliest) {
        earliest = task->time;
        first = task;
      }
    }
    woken_ = false;
    while (!woken_ && !events_.empty() && events_.nextTime() <= earliest) events_.runNext();
    if (woken_) continue;
    if (first != nullptr) events_.advance(earliest);
    slowestOther_ = std::min(second, kAlone);
    return first;
  }
}

void Scheduler::reschedule() {
  Task& from = *current_;
  current_ = pick();
  if (current_ == &from) return;
  from.origin = events_.origin();
  if (current_ != nullptr) events_.setOrigin(current_->origin);
  from.fiber.switchTo(current_ != nullptr ? current_->fiber : host_);
}

}  // namespace sspsim::engine
