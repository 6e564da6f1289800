#pragma once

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
        local_(counters, 1),
        global_(counters, 1),
        chooser_(counters, 1),
        targets_(targets),
        returns_(returns) {}

  // Also trains the predictor with where the block went.
  bool predictedCorrectly(const Block& block, uint64_t target) {
    switch (block.exit) {
      case Exit::kConditional:
        return predictedDirection(block.lastPc, target != block.end);
      case Exit::kReturn:
        return returns_[--depth_ & returnMask_] == target;
      case Exit::kCall:
        returns_[depth_++ & returnMask_] = block.end;
        [[fallthrough]];
      default:
        return !block.indirect || predictedTarget(block.lastPc, target);
    }
  }

 private:
  static void train(uint8_t& counter, bool up) {
    counter += static_cast<int>(up && counter < 3) - static_cast<int>(!up && counter > 0);
  }

  bool predictedDirection(uint64_t pc, bool taken) {
    uint8_t& local = local_[pc & mask_];
    uint8_t& global = global_[(pc ^ history_) & mask_];
    uint8_t& chooser = chooser_[pc & mask_];
    const bool localRight = (local >= 2) == taken, globalRight = (global >= 2) == taken;
    const bool right = chooser >= 2 ? globalRight : localRight;
    if (localRight != globalRight) train(chooser, globalRight);
    train(local, taken);
    train(global, taken);
    history_ = history_ << 1 | (taken ? 1 : 0);
    return right;
  }

  bool predictedTarget(uint64_t pc, uint64_t target) {
    uint64_t& known = targets_[(pc ^ (history_ & 0xf) << 6) & targetMask_];
    const bool right = known == target;
    known = target;
    return right;
  }

  const size_t mask_, targetMask_, returnMask_;
  std::vector<uint8_t> local_, global_, chooser_;
  uint64_t history_ = 0;
  std::vector<uint64_t> targets_, returns_;
  unsigned depth_ = 0;
};

}  // namespace sspsim::engine
