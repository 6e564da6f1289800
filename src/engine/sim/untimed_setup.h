#pragma once

#include <chrono>
#include <optional>

#include "engine/base/services.h"
#include "engine/os/threads/process.h"
#include "engine/sim/logical_heap.h"
#include "engine/sim/setup_recorder.h"

namespace sspsim::engine {

// From SETUP_BEGIN to SETUP_END the guest builds its heap with no timing and no design. NVRAM then
// holds the heap, as if it had been formatted that way.
class UntimedSetup {
 public:
  // `recovered` says that the heap was left by a crash. `store` may be null.
  UntimedSetup(Services& services, LogicalHeap& heap, bool recovered, SetupStore* store);

  // It is ignored, with false, unless there is one thread and the heap is untouched.
  bool begin(const Thread& thread);
  // The same for the running thread, which goes straight to the end if another run has been there.
  void beginOrSkip(Thread& thread);
  void end(Thread& thread);
  // Is called once the heap is in NVRAM.
  void onFormatted(Done formatted) { formatted_ = std::move(formatted); }

  bool running() const { return !clock_.timed() && clock_.willBeTimed(); }
  double hostSeconds() const { return hostSeconds_; }
  bool wasShared() const { return shared_; }

 private:
  using Clock = std::chrono::steady_clock;

  Services& services_;
  GuestClock& clock_;
  LogicalHeap& heap_;
  const bool recovered_;
  SetupStore* store_;
  std::optional<SetupRecorder> recorder_;
  Done formatted_;
  Clock::time_point hostStart_;
  double hostSeconds_ = 0;
  bool shared_ = false;
};

}  // namespace sspsim::engine
