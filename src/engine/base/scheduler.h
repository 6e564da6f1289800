#pragma once

#include <vector>

#include "engine/base/event_queue.h"
#include "engine/base/fiber.h"
#include "persist/parameters.h"

namespace sspsim::engine {

struct Task {
  explicit Task(std::function<void()> body) : fiber(std::move(body)) {}

  Fiber fiber;
  Cycle time = 0;
  bool runnable = false;
  Origin origin{};  // While it is not running.
};

// Interleaves the guest's threads and the hardware's events in order of simulated time.
class Scheduler {
 public:
  Scheduler(const Settings& settings, EventQueue& events);

  // For the host: runs until a task pauses (true), or until nothing is left to run (false).
  bool resume();

  // The rest is for the running task.
  Task& current() const { return *current_; }
  // Gives way only if the task is more than a quantum ahead of another, or an event is due. The
  // hardware's clock stays with the slowest task, whose requests would otherwise start late.
  void poll(Cycle time) {
    if (time >= std::min(slowestOther_ + quantum_, events_.nextTime())) {
      advanceTo(time);
    } else {
      events_.advance(std::min(time, slowestOther_));
    }
  }
  // Returns once all that is earlier has happened.
  void advanceTo(Cycle time);
  // Returns the time at which it was woken.
  Cycle block();
  // Returns to the host.
  void pause();

  // A task that is runnable already goes on at the earlier of the two times.
  void wake(Task& task, Cycle time);

 private:
  static constexpr Cycle kAlone = kNever / 2;  // Leaves room to add a quantum.

  Task* pick();
  void reschedule();

  EventQueue& events_;
  const Cycle quantum_;
  Fiber host_;
  std::vector<Task*> runnable_;
  Task* current_ = nullptr;
  Cycle slowestOther_ = kAlone;
  bool woken_ = false, paused_ = false;
};

}  // namespace sspsim::engine
