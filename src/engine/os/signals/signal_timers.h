#pragma once

#include <map>

#include "engine/os/signals/signals.h"
#include "engine/os/threads/timers.h"

namespace sspsim::engine {

// The timers that send signals: setitimer's three, and those of timer_create. Calls throw
// SyscallError.
class SignalTimers {
 public:
  struct Entry {
    std::shared_ptr<Timers::Timer> timer;
    int overruns = 0;
  };

  SignalTimers(Timers& timers, Signals& signals, const ThreadScheduler& threads)
      : timers_(timers), signals_(signals), threads_(threads) {}

  // ITIMER_REAL or one of its like.
  Timers::Timer& intervalTimer(unsigned which);
  // Returns its id.
  int create(Clocks::Id clock, const std::optional<sigevent>& event);
  Entry& at(int id);
  void remove(int id);

 private:
  Thread* targetFor(Clocks::Id clock, int signal) const;

  Timers& timers_;
  Signals& signals_;
  const ThreadScheduler& threads_;
  std::array<std::shared_ptr<Timers::Timer>, 3> intervalTimers_;
  std::map<int, Entry> created_;
  int nextId_ = 0;
};

}  // namespace sspsim::engine
