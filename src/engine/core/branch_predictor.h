#pragma once

#include <algorithm>
#include <vector>

#include "engine/core/block.h"

namespace sspsim::engine {

// A tournament of per-branch and global-history counters, a history-indexed table for indirect
// targets, and a return stack. Direct targets are always known.
class BranchPredictor {
 public:
  // Each size is a power of two.
  BranchPredictor(size_t counters, size_t targets, size_t returns)
      : mask_(counters - 1),
        targetMask_(targets - 1),
        returnMask_(returns - 1),
        local_(counters, 1 << kChooser | 1),
        global_(counters, 1),
        targets_(targets),
        returns_(returns) {}

  // Also trains the predictor with where the block went.
  [[gnu::always_inline]] bool predictedCorrectly(const Block& block, uint64_t target) {
    if (__builtin_expect(block.exit == Exit::kConditional, 1)) {
      return predictedDirection(block.lastPc, target != block.end);
    }
    if (block.exit == Exit::kReturn) return returns_[--depth_ & returnMask_] == target;
    if (block.exit == Exit::kCall) returns_[depth_++ & returnMask_] = block.end;
    return !block.indirect || predictedTarget(block.lastPc, target);
  }

 private:
  // Where each two-bit counter lies in an index of kOutcomes, and in an entry. The top bit is
  // whether the branch was taken in the one, and whether that was predicted in the other.
  static constexpr unsigned kChooser = 2, kGlobal = 4, kTop = 6;
  static constexpr std::array<uint8_t, 2 << kTop> kOutcomes = [] {
    const auto trained = [](unsigned counter, bool up) {
      return up ? std::min(counter + 1, 3U) : std::max(counter, 1U) - 1;
    };
    std::array<uint8_t, 2 << kTop> outcomes{};
    for (unsigned i = 0; i < outcomes.size(); ++i) {
      const unsigned local = i & 3, chooser = i >> kChooser & 3, global = i >> kGlobal & 3;
      const bool taken = i >> kTop != 0;
      const bool localRight = (local >= 2) == taken, globalRight = (global >= 2) == taken;
      const unsigned right = (chooser >= 2 ? globalRight : localRight) ? 1 : 0;
      outcomes[i] = trained(local, taken) | trained(global, taken) << kGlobal | right << kTop |
                    (localRight != globalRight ? trained(chooser, globalRight) : chooser)
                        << kChooser;
    }
    return outcomes;
  }();

  // By table, since the host would mispredict as often as the guest.
  bool predictedDirection(uint64_t pc, bool taken) {
    uint8_t& local = local_[pc & mask_];
    uint8_t& global = global_[(pc ^ history_) & mask_];
    const unsigned direction = taken ? 1 : 0;
    const unsigned outcome = kOutcomes[local | global << kGlobal | direction << kTop];
    history_ = history_ << 1 | direction;
    local = outcome % (1 << kGlobal);
    global = outcome >> kGlobal & 3;
    return outcome >> kTop != 0;
  }

  bool predictedTarget(uint64_t pc, uint64_t target) {
    uint64_t& known = targets_[(pc ^ (history_ & 0xf) << 6) & targetMask_];
    const bool right = known == target;
    known = target;
    return right;
  }

  const size_t mask_, targetMask_, returnMask_;
  std::vector<uint8_t> local_, global_;  // The first has the chooser too.
  uint64_t history_ = 0;
  std::vector<uint64_t> targets_, returns_;
  unsigned depth_ = 0;
};

}  // namespace sspsim::engine
