#pragma once

#include <memory>

#include "engine/base/calendar.h"
#include "engine/base/event_queue.h"
#include "engine/memory/memory.h"

namespace sspsim::engine {

// A path of fixed delay that carries one line at a time in each direction. Requests for a read and
// acknowledgements are small, and take none of its bandwidth.
class Link {
 public:
  // A `lineTime` of zero sets no limit. `waits` sums the time that lines wait for their turn.
  Link(Cycle roundTrip, Cycle lineTime, uint64_t* waits)
      : out(roundTrip / 2), back(roundTrip - out), lineTime_(lineTime), waits_(waits) {}

  // Each takes when a line is ready to cross, and returns when it has.
  Cycle send(Cycle time);
  Cycle receive(Cycle time);
  // Lines that are waiting to be sent.
  size_t queued(Cycle now) const { return sendFree_ > now ? (sendFree_ - now) / lineTime_ : 0; }

  const Cycle out, back;

 private:
  const Cycle lineTime_;
  uint64_t* const waits_;
  Cycle sendFree_ = 0;
  Bus receiving_;
};

// A memory at the far end of a link. A write is accepted, or complete, when word of it is back.
class Remote final : public Memory, private WriteListener {
 public:
  // `make` builds the memory, given whom it tells of its writes.
  template <typename Make>
  Remote(std::shared_ptr<Link> link, EventQueue& events, WriteListener* listener, Make make)
      : link_(std::move(link)),
        events_(events),
        listener_(listener),
        memory_(make(static_cast<WriteListener*>(this))) {}

  Cycle read(uint64_t address, Cycle arrival) override;
  void write(uint64_t address, WriteId id) override;
  size_t backlog() const override { return link_->queued(events_.now()) + memory_->backlog(); }

 private:
  void accepted(WriteId id) override;
  void completed(WriteId id) override;
  void started(WriteId id, size_t bank, Cycle start, Cycle end) override;

  const std::shared_ptr<Link> link_;
  EventQueue& events_;
  WriteListener* const listener_;
  const std::unique_ptr<Memory> memory_;
};

}  // namespace sspsim::engine
