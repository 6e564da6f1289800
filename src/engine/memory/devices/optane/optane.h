#pragma once

#include <deque>
#include <vector>

#include "engine/memory/devices/optane/dimm.h"
#include "engine/memory/devices/optane/waiting_writes.h"

namespace sspsim::engine {

// Interleaved Optane DIMMs, each on a channel with a read and a write queue. Requests that
// find a queue full lose their order as they wait, which is what many threads cost a DIMM.
class Optane final : public Memory {
 public:
  // The first DIMM is on `bus`.
  Optane(const Settings& settings, EventQueue& events, Bus& bus, Stats& stats,
         WriteListener* listener);

  Cycle read(uint64_t address, Cycle arrival) override;
  void write(uint64_t address, WriteId id) override;
  size_t backlog() const override { return backlog_; }

 private:
  struct Write {
    uint64_t address;
    WriteId id;
    Cycle accepted;
  };
  struct Channel {
    OptaneDimm dimm;
    Bus& bus;
    Pool readQueue;
    std::deque<Write> writeQueue;  // The first is on its way to the DIMM.
  };

  Channel& channelOf(uint64_t address) {
    return channels_[address / interleave_ % channels_.size()];
  }
  uint64_t withinDimm(uint64_t address) const {
    return address / interleave_ / channels_.size() * interleave_ + address % interleave_;
  }
  WaitingWrites& waitingFor(const Channel& channel) {
    return waiting_[(&channel - channels_.data()) % waiting_.size()];
  }
  void accept(WaitingWrites& waiting);
  void send(Channel& channel);
  void complete(Channel& channel);

  EventQueue& events_;
  Stats& stats_;
  WriteListener* const listener_;
  const Latencies latency_;
  const uint64_t interleave_, writeQueue_;
  const bool reorders_;

  std::vector<Bus> otherBuses_;
  std::vector<Channel> channels_;
  std::vector<WaitingWrites> waiting_;  // For each controller.
  size_t backlog_ = 0;
};

}  // namespace sspsim::engine
