#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/crash/hardware/frame_map.h"
#include "persist/power_cut.h"

namespace sspsim::engine {

// Walks a trace, keeping what is durable and what is in flight, and recovers on an overlay at any
// point on the way. Nothing is simulated again.
class Replayer {
 public:
  struct Verdict {
    // What is wrong, with the line it is about, if any.
    std::optional<Oracle::Mismatch> mismatch;
    bool recoveryWasCut = false;
    // The cut fell in the middle of a write that is not the heap's own.
    bool toreMetadata = false;
  };

  Replayer(const Trace& trace, const DesignInfo::Parts& design, const Settings& settings);

  // Moves on to that point, counted from 1.
  void seek(uint64_t point);
  bool anyInFlight() const { return !inFlight_.empty(); }

  // Cuts the power here with one subset of the writes in flight, recovers, and checks. A given
  // point and subset always mean the same state.
  Verdict cut(uint64_t subset, bool cutRecoveryToo, bool keepSteps);

  // What such a cut leaves, before recovery.
  LineStore crashedBytes(uint64_t subset) const;

  // Of the latest cut.
  const std::vector<Overlay::Step>& recoverySteps() const { return steps_; }
  std::vector<std::string> describeWrites(Line line) const;

 private:
  struct Flight {
    uint64_t index;
    Cause cause;
  };

  void apply(const Trace::Event& event);
  void setPersistent(NvAddr address, const LineData& data);
  Random randomOf(uint64_t subset) const;
  std::vector<uint8_t> applyCut(uint64_t subset, Overlay& state, Random& random) const;
  std::optional<Oracle::Mismatch> recoverAndCheck();

  const Trace& trace_;
  LineStore persistent_;  // What a cut here is sure to leave.
  const Layout layout_;
  const Domain domain_;
  const uint64_t seed_;
  const std::unique_ptr<Recovery> recovery_;
  Oracle oracle_;
  Overlay state_;
  FrameMap frames_;

  size_t next_ = 0;
  uint64_t point_ = 0;
  std::vector<Flight> inFlight_;
  std::vector<uint8_t> landed_;           // Of those, in the latest cut.
  FlatMap<NvAddr, LineData> underCache_;  // eADR: the array's bytes below a line that would drain.
  std::vector<NvAddr> changed_;           // Since the last state that was checked.
  std::vector<Overlay::Step> steps_;
  NvAddr wrongAddress_{};
};

}  // namespace sspsim::engine
