#pragma once

#include "engine/cache/line_marks.h"
#include "engine/frontend/unicorn/cpu.h"
#include "persist/parameters.h"

namespace sspsim::engine {

class Process;
class Thread;

// Spares the host a spin loop. A thread that comes back to a `pause` with the same registers,
// having only read, would go on so until one of those lines is taken from it. So it stands still
// until then, or to the end of its time slice if another thread needs the core.
class Parking : private LineMarks::Holder {
 public:
  enum class When : uint8_t { kAfterRtm, kAlways, kNever };
  static When whenOf(const Settings& settings);

  Parking(Process& process, Thread& thread) : process_(process), thread_(thread) {}

  // At the start of a block that holds a `pause`. It may suspend the thread. Returns whether its
  // time slice is over.
  bool pausing(uint64_t pc);
  // The thread does more than read.
  void stir() {
    if (watching_) stopWatching();
  }
  bool parked() const { return parked_; }
  void wake(Cycle time);
  // The loop may have read one of these pages, and would now fault.
  void hearShootdown(const std::vector<GuestAddr>& pages);

 private:
  void lost(LineMarks::Loss /*loss*/, Cycle time) override;
  void stopWatching();
  void park();

  Process& process_;
  Thread& thread_;
  bool watching_ = false, parked_ = false;
  unsigned pauses_ = 0;
  uint64_t pc_ = 0;
  Cpu::Registers registers_{};
};

}  // namespace sspsim::engine
