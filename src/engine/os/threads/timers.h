#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "engine/os/threads/clocks.h"

namespace sspsim::engine {

// Rings the guest's timers. One on the wall clock rings on time. One that counts CPU time, or any
// in untimed set-up, rings at the next poll.
class Timers {
 public:
  struct Setting {
    static Setting of(const itimerspec& spec) {
      return {nanosecondsOf(spec.it_value), nanosecondsOf(spec.it_interval)};
    }
    itimerspec spec() const { return {timespecOf(interval), timespecOf(value)}; }

    Nanoseconds value = 0, interval = 0;  // A value of zero stops it.
  };
  // Is told how often the timer has expired, and the time. It must not suspend.
  using Ring = std::function<void(uint64_t, Cycle)>;
  struct Timer {
    Clocks::Id clock;
    Ring ring;
    Setting setting{};  // Its value is the clock's reading at the next expiry.
  };

  Timers(const Clocks& clocks, Scheduler& scheduler, RunLoop& runLoop)
      : clocks_(clocks), scheduler_(scheduler), runLoop_(runLoop) {}

  // It lasts as long as the caller keeps it.
  std::shared_ptr<Timer> make(Clocks::Id clock, Ring ring);
  // With the time that is left as its value.
  Setting get(const Timer& timer, Cycle time) const;
  // Returns what it replaces.
  Setting set(Timer& timer, Setting setting, bool absolute, Cycle time);

  bool anyRunning() const { return anyRunning_; }
  bool anyCountsCpuTime() const { return anyCountsCpuTime_; }
  void poll(Cycle time) {
    if (anyRunning_) ringThoseDue(time);
  }

 private:
  void ringThoseDue(Cycle time);
  [[noreturn]] void keepTime();

  const Clocks& clocks_;
  Scheduler& scheduler_;
  RunLoop& runLoop_;
  std::vector<std::weak_ptr<Timer>> timers_;
  bool anyRunning_ = false, anyCountsCpuTime_ = false;
  Cycle next_ = kNever;
  // It needs no core. Nor is it an event of the hardware's, which the edge of a region waits for.
  std::optional<Task> alarm_;
};

}  // namespace sspsim::engine
