#pragma once

#include <memory>

#include "engine/base/event_queue.h"
#include "engine/memory/memory.h"
#include "persist/flat_map.h"

namespace sspsim::engine {

// Another socket's memory, which keeps with each line whether a remote cache may hold it. So the
// first read of a line also writes it, to mark it. A write-back clears the mark at no extra cost.
class Directory final : public Memory, private WriteListener {
 public:
  // `make` builds the memory, given whom it tells of its writes. `marks` counts the extra writes.
  template <typename Make>
  Directory(EventQueue& events, uint64_t& marks, WriteListener* listener, Make make)
      : events_(events),
        marks_(marks),
        listener_(listener),
        memory_(make(static_cast<WriteListener*>(this))) {}

  Cycle read(uint64_t address, Cycle arrival) override {
    const Cycle ready = memory_->read(address, arrival);
    uint64_t& marked = marked_[address / kPageBytes];
    if ((marked & bitOf(lineAt(address))) == 0) {
      marked |= bitOf(lineAt(address));
      ++marks_;
      events_.at(ready, [this, address] { memory_->write(address, kMark); });
    }
    return ready;
  }
  void write(uint64_t address, WriteId id) override {
    marked_[address / kPageBytes] &= ~bitOf(lineAt(address));
    memory_->write(address, id);
  }
  size_t backlog() const override { return memory_->backlog(); }

 private:
  static constexpr WriteId kMark = ~WriteId{0};

  bool tells(WriteId id) const { return listener_ != nullptr && id != kMark; }
  void accepted(WriteId id) override {
    if (tells(id)) listener_->accepted(id);
  }
  void completed(WriteId id) override {
    if (tells(id)) listener_->completed(id);
  }
  void started(WriteId id, size_t bank, Cycle start, Cycle end) override {
    if (tells(id)) listener_->started(id, bank, start, end);
  }

  EventQueue& events_;
  uint64_t& marks_;
  WriteListener* const listener_;
  const std::unique_ptr<Memory> memory_;
  FlatMap<uint64_t, uint64_t> marked_;  // For each page, a bit for each line.
};

}  // namespace sspsim::engine
