#pragma once

#include <map>
#include <memory>

#include "engine/base/event_queue.h"
#include "engine/memory/memory.h"

namespace sspsim::engine {

// A device's range-based encryption: a pipeline in front of its memory, which delays the lines of
// the ranges that have a key and limits no bandwidth. It keeps time only.
class RangeCipher final : public Memory {
 public:
  // Ends, by start. A range is never removed, so that the writes of a line stay in order.
  using Ranges = std::map<uint64_t, uint64_t>;

  RangeCipher(const Ranges& keyed, Cycle latency, EventQueue& events,
              std::unique_ptr<Memory> memory)
      : keyed_(keyed), latency_(latency), events_(events), memory_(std::move(memory)) {}

  Cycle read(uint64_t address, Cycle arrival) override {
    return memory_->read(address, arrival) + delay(address);
  }
  void write(uint64_t address, WriteId id) override {
    events_.at(events_.now() + delay(address),
               [this, address, id] { memory_->write(address, id); });
  }
  size_t backlog() const override { return memory_->backlog(); }

 private:
  Cycle delay(uint64_t address) const {
    const auto above = keyed_.upper_bound(address);
    return above != keyed_.begin() && address < std::prev(above)->second ? latency_ : 0;
  }

  const Ranges& keyed_;
  const Cycle latency_;
  EventQueue& events_;
  const std::unique_ptr<Memory> memory_;
};

}  // namespace sspsim::engine
