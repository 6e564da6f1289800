#pragma once

#include <deque>
#include <vector>

#include "engine/memory/devices/optane/dimm.h"

namespace sspsim::engine {

// Interleaved Optane DIMMs, each on a channel with a read and a write queue. Writes enter the
// queues in the order of their arrival, so one that meets a full queue holds up those for others.
class Optane final : public Memory {
 public:
  // The first DIMM is on `bus`.
  Optane(const Settings& settings, EventQueue& events, Bus& bus, Stats& stats,
         WriteListener* listener);

  Cycle read(uint64_t address, Cycle arrival) override;
  void write(uint64_t address, WriteId id) override;
  size_t backlog() const override { return arrived_.size(); }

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
  void accept();
  void send(Channel& channel);
  void complete(Channel& channel);

  EventQueue& events_;
  Stats& stats_;
  WriteListener* const listener_;
  const Latencies latency_;
  const uint64_t interleave_, writeQueue_;

  std::vector<Bus> otherBuses_;
  std::vector<Channel> channels_;
  std::deque<Write> arrived_;
};

}  // namespace sspsim::engine
