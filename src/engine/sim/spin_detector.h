#pragma once

#include <optional>

#include "engine/frontend/executor.h"
#include "engine/os/threads/side_effects.h"

namespace sspsim::engine {

// Finds a thread that is in an endless loop, so that a deadlock of spinning threads is reported.
// One that comes back to a block with the same registers, while no memory has changed, will do so
// until another thread changes some.
class SpinDetector {
 public:
  SpinDetector(const Executor& executor, const SideEffects& sideEffects)
      : executor_(executor), sideEffects_(sideEffects) {}

  // At the start of a block. While probing() it must be called for each; otherwise now and then.
  // Returns whether the thread has just been found to spin.
  bool sample(uint64_t pc) {
    if (std::exchange(countSeen_, sideEffects_.count()) != sideEffects_.count()) {
      cancelProbe();
    } else if (!probe_) {
      probe_ = Probe{pc, executor_.snapshot(), kLongestLoop};
    } else if (pc == probe_->pc && executor_.snapshot() == probe_->registers) {
      cancelProbe();
      spinningAt_ = sideEffects_.count();
      return true;
    } else if (--probe_->blocksLeft == 0) {
      cancelProbe();
    }
    return false;
  }
  bool probing() const { return probe_.has_value(); }
  void cancelProbe() { probe_.reset(); }
  // It was found to spin, and nothing has happened since.
  bool spinning() const { return spinningAt_ == sideEffects_.count(); }

 private:
  static constexpr unsigned kLongestLoop = 256;  // In blocks.

  struct Probe {
    uint64_t pc;
    RegisterSnapshot registers;
    unsigned blocksLeft;
  };

  const Executor& executor_;
  const SideEffects& sideEffects_;
  std::optional<Probe> probe_;
  uint64_t countSeen_ = 0;
  std::optional<uint64_t> spinningAt_;
};

}  // namespace sspsim::engine
