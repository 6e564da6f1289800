#pragma once

#include "engine/os/remarks.h"
#include "engine/sim/measured_region.h"

namespace sspsim::engine {

// Opens and closes the measured region by the count of instructions, for a program that has no
// marks: sim.skip and sim.measure. The run ends with the region.
class InstructionWindow {
 public:
  InstructionWindow(const Settings& settings, const Stats& stats, const GuestClock& clock,
                    MeasuredRegion& region, RunLoop& runLoop, Remarks& remarks);

  static bool isSet(const Settings& settings);

  // Between two blocks of the running thread.
  void check(Thread& thread);
  // How many more it can run before the next check, up to `most`.
  unsigned blocksToEdge(unsigned most) const;
  // The program has a ROI_BEGIN or a ROI_END. Throws BadInput if there is a window too.
  void refuseMark() const;
  // Throws RunFailed if that is before the window.
  void programEnds() const;
  bool hasStoppedTheRun() const { return state_ == State::kOver; }

 private:
  enum class State : uint8_t { kNone, kSkipping, kMeasuring, kOver };

  // Until the next edge; empty if there is none.
  std::optional<uint64_t> instructionsLeft() const;

  const uint64_t skip_, measure_, cores_;
  const Stats& stats_;
  const GuestClock& clock_;
  MeasuredRegion& region_;
  RunLoop& runLoop_;
  Remarks& remarks_;
  State state_;
};

}  // namespace sspsim::engine
