#include "engine/core/flush_buffers.h"

namespace sspsim::engine {
namespace {

const Parameter kFlushBuffers{
    "cpu.flush_buffers",
    Kind::kCount,
    0,
    {0, 1024},
    "Flushed and streamed lines that a core can have under way; 0 for no limit."};
const Parameter kFlushHold{"cpu.flush_hold",
                           Kind::kTime,
                           0,
                           {0, 1000 * kUs},
                           "How long a flushed line keeps its buffer once it is durable. A flush "
                           "after the next fence waits for that too."};
const Parameter kStreamingHold{"cpu.streaming_hold",
                               Kind::kTime,
                               0,
                               {0, 1000 * kUs},
                               "The same for the line of a non-temporal store."};

}  // namespace

FlushBuffers::FlushBuffers(const Settings& settings)
    : buffers_(settings[kFlushBuffers]),
      flushHold_(settings.cycles(kFlushHold)),
      streamingHold_(settings.cycles(kStreamingHold)) {}

Cycle FlushBuffers::freeFrom(Cycle time) {
  time = std::max(time, fencedUntil_);
  if (buffers_ == 0) return time;
  held_.erase(
      std::remove_if(held_.begin(), held_.end(), [time](Cycle free) { return free <= time; }),
      held_.end());
  if (inFlight_ + held_.size() < buffers_) return time;
  return held_.empty() ? kNever : *std::min_element(held_.begin(), held_.end());
}

void FlushBuffers::durable(Cycle time, bool streamed) {
  --inFlight_;
  const Cycle hold = streamed ? streamingHold_ : flushHold_;
  if (hold != 0) lastFree_ = std::max(lastFree_, time + hold);
  if (buffers_ != 0) held_.push_back(time + hold);
}

}  // namespace sspsim::engine
