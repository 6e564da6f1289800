#pragma once

#include <sys/time.h>

#include <ctime>

#include "engine/os/threads/thread_scheduler.h"

namespace sspsim::engine {

using Nanoseconds = uint64_t;
constexpr Nanoseconds kMicrosecond = 1000, kSecond = 1000000000;

// These two throw SyscallError. A time too long to be counted in cycles is cut to Clocks::kLongest.
Nanoseconds nanosecondsOf(timespec time);
Nanoseconds nanosecondsOf(timeval time);
timespec timespecOf(Nanoseconds time);
timeval timevalOf(Nanoseconds time);

// The guest's clocks. Each starts at zero, and counts simulated time.
class Clocks {
 public:
  static constexpr Nanoseconds kLongest = 100000000 * kSecond;  // It is taken as for ever.

  static constexpr Nanoseconds kTick = kSecond / 100;  // Of times and /proc.

  struct Id {
    enum class Kind : uint8_t { kWall, kProcess, kThread };
    Kind kind = Kind::kWall;
    int thread = 0;
  };

  Clocks(const GuestClock& clock, ThreadScheduler& threads, uint64_t hertz)
      : clock_(clock), threads_(threads), hertz_(hertz) {}

  // From a clockid_t. Throws SyscallError.
  Id identify(const Thread& caller, int id) const;
  // At that cycle of simulated time. That of a thread that has exited reads zero.
  Nanoseconds read(Id id, Cycle time) const;
  timespec wallTime(const Thread& thread) const { return timespecOf(read({}, thread.now())); }
  // The cycle at which a wait that starts at `from` has surely ended.
  Cycle after(Cycle from, Nanoseconds wait) const;
  // The same for the timespec at an address, absolute or from now. It is kNever if that is null.
  Cycle deadline(Thread& thread, uint64_t address, bool absolute = false) const;
  Nanoseconds timeLeft(const Thread& thread, Cycle deadline) const;

 private:
  const GuestClock& clock_;
  ThreadScheduler& threads_;
  const uint64_t hertz_;
};

}  // namespace sspsim::engine
