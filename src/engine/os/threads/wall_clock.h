#pragma once

#include <algorithm>
#include <ctime>

#include "engine/isa/syscall_abi.h"
#include "engine/os/threads/thread.h"

namespace sspsim::engine {

// The guest's clock in seconds. Every clock starts at zero, and counts simulated time.
class WallClock {
 public:
  WallClock(const GuestClock& clock, uint64_t hertz) : clock_(clock), hertz_(hertz) {}

  timespec now(const Thread& thread) const {
    const uint64_t time = nanoseconds(thread);
    return {static_cast<time_t>(time / kPerSecond), static_cast<int64_t>(time % kPerSecond)};
  }
  // The cycle at which a time, absolute or from now, falls due. Throws SyscallError.
  Cycle deadline(const Thread& thread, timespec time, bool absolute) const {
    if (time.tv_sec < 0 || static_cast<uint64_t>(time.tv_nsec) >= kPerSecond) {
      throw SyscallError{EINVAL};
    }
    if (time.tv_sec > kLongestSleep) return kNever;
    uint64_t wait = time.tv_sec * kPerSecond + time.tv_nsec;
    if (absolute) wait -= std::min(wait, nanoseconds(thread));
    return thread.now() + scale(wait + 1, hertz_, kPerSecond) + 1;
  }

 private:
  static constexpr uint64_t kPerSecond = 1000000000;
  // In seconds: a longer sleep would overflow the cycle count, and is taken as for ever.
  static constexpr int64_t kLongestSleep = 100000000;

  static uint64_t scale(uint64_t value, uint64_t numerator, uint64_t denominator) {
    return static_cast<uint64_t>(static_cast<__uint128_t>(value) * numerator / denominator);
  }
  uint64_t nanoseconds(const Thread& thread) const {
    return scale(clock_.readingAt(thread.now()), kPerSecond, hertz_);
  }

  const GuestClock& clock_;
  const uint64_t hertz_;
};

}  // namespace sspsim::engine
