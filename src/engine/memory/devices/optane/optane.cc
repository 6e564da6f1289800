#include "engine/memory/devices/optane/optane.h"

#include <algorithm>

#include "engine/memory/nvram_devices.h"
#include "persist/errors.h"

namespace sspsim::engine {
namespace {

const Parameter kDimms{
    "optane.dimms", Kind::kCount, 1, {1, 6}, "Interleaved DIMMs, each on a channel of its own."};
const Parameter kInterleave{"optane.interleave",
                            Kind::kBytes,
                            4 * kKiB,
                            {kLineBytes, kGiB},
                            "Consecutive bytes that lie on one DIMM."};
const Parameter kControllers{"optane.controllers",
                             Kind::kCount,
                             1,
                             {1, 6},
                             "Memory controllers, which take the DIMMs in turn. A write that waits "
                             "for one DIMM holds up others for the same controller."};
const Parameter kSlices{"optane.slices",
                        Kind::kCount,
                        1,
                        {1, 64},
                        "Slices of L3, in which requests wait for a full queue. They take turns, "
                        "so with more than one the requests lose their order."};

std::unique_ptr<Memory> make(const Settings& settings, EventQueue& events, Bus& bus, Stats& stats,
                             WriteListener* listener) {
  return std::make_unique<Optane>(settings, events, bus, stats, listener);
}

const NvramDevices::Entry kOptane{nvramDevices(), "optane", make};

}  // namespace

Optane::Optane(const Settings& settings, EventQueue& events, Bus& bus, Stats& stats,
               WriteListener* listener)
    : events_(events),
      stats_(stats),
      listener_(listener),
      latency_(kNvram, settings),
      interleave_(settings[kInterleave]),
      writeQueue_(settings[kNvram.writeQueue]),
      reorders_(settings[kSlices] > 1),
      otherBuses_(settings[kDimms] - 1),
      waiting_(settings[kControllers], WaitingWrites(settings[kSlices])) {
  for (const Parameter* unused :
       {&kNvram.banks, &kNvram.mapping, &kNvram.rowWrites, &kNvram.refreshInterval,
        &kNvram.refreshTime, &kNvram.rowHitStreak, &kNvram.busyReads, &kNvram.writeBusWait,
        &kNvram.writeMaxWait, &kNvram.writeWatermark}) {
    if (settings[*unused] != unused->initial) {
      throw BadInput(unused->name + " means nothing to nvram.device=optane: leave it unset");
    }
  }
  for (uint64_t dimm = 0; dimm < settings[kDimms]; ++dimm) {
    channels_.push_back({OptaneDimm(settings, events, stats, dimm),
                         dimm == 0 ? bus : otherBuses_[dimm - 1],
                         Pool(settings[kNvram.readQueue]),
                         {}});
  }
  if (interleave_ % settings[kNvram.rowSize] != 0) {
    throw BadInput(kInterleave.name + " must be a multiple of the media line, nvram.row_size");
  }
}

Cycle Optane::read(uint64_t address, Cycle arrival) {
  Channel& channel = channelOf(address);
  Cycle& entry = channel.readQueue.take();
  const Cycle start = std::max(arrival, entry);
  const Cycle buffered =
      channel.dimm.read(withinDimm(address), start, reorders_ ? start - arrival : 0);
  entry = channel.bus.reserve(buffered + latency_.rowHit - latency_.burst, latency_.burst) +
          latency_.burst;
  ++stats_[kNvram.reads];
  stats_[kNvram.readCycles] += entry - arrival;
  return entry;
}

void Optane::write(uint64_t address, WriteId id) {
  const Channel& channel = channelOf(address);
  WaitingWrites& waiting = waitingFor(channel);
  const bool full = channel.writeQueue.size() == writeQueue_;
  stats_[kNvram.queueFull] += channel.writeQueue.size() + waiting.size() >= writeQueue_ ? 1 : 0;
  waiting.push({address, id});
  ++backlog_;
  if (!full) events_.at(events_.now(), [this, &waiting] { accept(waiting); });
}

void Optane::accept(WaitingWrites& waiting) {
  const auto hasRoom = [this](const WaitingWrites::Write& write) {
    return channelOf(write.address).writeQueue.size() < writeQueue_;
  };
  while (const std::optional<WaitingWrites::Write> write = waiting.pop(hasRoom)) {
    Channel& channel = channelOf(write->address);
    --backlog_;
    channel.writeQueue.push_back({write->address, write->id, events_.now()});
    if (listener_ != nullptr) listener_->accepted(write->id);
    if (channel.writeQueue.size() == 1) send(channel);
  }
}

void Optane::send(Channel& channel) {
  const Write& write = channel.writeQueue.front();
  const Cycle room = channel.dimm.write(withinDimm(write.address), events_.now());
  const Cycle end = channel.bus.reserve(room, latency_.burst) + latency_.burst;
  if (listener_ != nullptr) {
    listener_->started(write.id, &channel - channels_.data(), events_.now(), end);
  }
  events_.at(end, [this, &channel] { complete(channel); });
}

void Optane::complete(Channel& channel) {
  const Write write = channel.writeQueue.front();
  channel.writeQueue.pop_front();
  ++stats_[kNvram.arrayWrites];
  stats_[kNvram.writeCycles] += events_.now() - write.accepted;
  if (!channel.writeQueue.empty()) send(channel);
  if (listener_ != nullptr) listener_->completed(write.id);
  accept(waitingFor(channel));
}

}  // namespace sspsim::engine
