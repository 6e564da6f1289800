#pragma once

#include <algorithm>
#include <vector>

#include "persist/parameters.h"
#include "persist/types.h"

namespace sspsim::engine {

// The buffers in which a core's flushed and streamed lines leave it. A line keeps its buffer until
// it is durable, which is what a fence waits for, and then for a while longer.
class FlushBuffers {
 public:
  explicit FlushBuffers(const Settings& settings);

  unsigned inFlight() const { return inFlight_; }
  // When a line that is ready at `time` can have a buffer; kNever until one in flight is durable.
  Cycle freeFrom(Cycle time);
  void take() { ++inFlight_; }
  void durable(Cycle time, bool streamed);
  // What is flushed after a fence waits until all the buffers from before it are free.
  void fence() { fencedUntil_ = lastFree_; }

 private:
  const size_t buffers_;  // Zero for no limit.
  const Cycle flushHold_, streamingHold_;
  unsigned inFlight_ = 0;
  std::vector<Cycle> held_;  // Until when, for those whose lines are durable.
  Cycle lastFree_ = 0, fencedUntil_ = 0;
};

}  // namespace sspsim::engine
