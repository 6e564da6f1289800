#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "engine/frontend/executor.h"

namespace sspsim::engine {

// A thread's open calls, followed block by block. It needs no frame pointers or unwind tables, and
// the stack pointer tells it which calls a longjmp or an exception has left.
class CallStack {
 public:
  // An instruction, and then the calls that led to it, innermost first. The rest are zero.
  using Site = std::array<uint64_t, 10>;
  struct Frame {
    uint64_t call, callee;
    uint64_t slot;  // It holds the return address.
  };

  void enter(const Block& block, const Executor& executor) {
    ++blocks_;
    const Block* left = std::exchange(block_, &block);
    if (left == nullptr || (left->exit < Exit::kCall && !left->indirect)) return;
    const bool calls = left->exit == Exit::kCall;
    const uint64_t top = executor.get(Register::kRsp);
    while (!frames_.empty() && frames_.back().slot < top + (calls ? 1 : 0)) frames_.pop_back();
    if (calls) frames_.push_back({left->lastPc, block.pc, top});
  }
  Site siteOf(uint64_t pc) const {
    Site site{pc};
    const size_t depth = std::min(frames_.size(), site.size() - 1);
    for (size_t i = 1; i <= depth; ++i) site[i] = frames_[frames_.size() - i].call;
    return site;
  }
  template <typename Test>
  bool anyFrame(Test test) const {
    return std::any_of(frames_.begin(), frames_.end(), test);
  }
  // With the program counter, this tells one execution of an instruction from the next.
  uint64_t blocksEntered() const { return blocks_; }

  void noteDoorbell() { rangIn_ = blocks_; }
  bool blockHasRung() const { return rangIn_ == blocks_; }

 private:
  const Block* block_ = nullptr;
  uint64_t blocks_ = 0, rangIn_ = 0;
  std::vector<Frame> frames_;
};

}  // namespace sspsim::engine
