#include "gem5/dramsim3_memory.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/intmath.hh"
#include "base/output.hh"
#include "gem5/dramsim3_channel.h"
#include "gem5/failure.h"
#include "sim/core.hh"

namespace sspsim::gem5_host {

using gem5::curTick;
namespace units = gem5::statistics::units;

Memory::Memory(const gem5::SspMemoryParams& params)
    : AbstractMemory(params),
      readQueue_(params.read_queue),
      writeQueue_(params.write_queue),
      writeLatency_(params.write_latency),
      channel_(std::make_unique<Channel>(params.ini, gem5::simout.directory())),
      period_(std::llround(channel_->nanosecondsPerCycle() * gem5::sim_clock::as_float::ns)),
      port_(name() + ".port", {[this](PacketPtr packet) { return receive(packet); },
                               [this](PacketPtr packet) {
                                 access(packet);
                                 return gem5::Tick{0};
                               },
                               [this](PacketPtr packet) { functionalAccess(packet); },
                               [this] { return gem5::AddrRangeList{getAddrRange()}; }}),
      timeline_(*this),
      clock_([this] { tick(); }, name() + ".clock"),
      reads_(this, "reads", units::Count::get(), "Reads finished"),
      readTicks_(this, "readTicks", units::Tick::get(), "Reads' time in the controller, summed"),
      rowHits_(this, "rowHits", units::Count::get(), "Reads that found their row open"),
      writes_(this, "writes", units::Count::get(), "Writes that the array has"),
      writeTicks_(this, "writeTicks", units::Tick::get(), "Their time since acceptance, summed"),
      arrayWrites_(this, "arrayWrites", units::Count::get(),
                   "Write commands, after writes to one line merged in the queue"),
      queueFull_(this, "writeQueueFull", units::Count::get(), "Writes refused by a full queue") {
  if (!channel_->isOneChannelOf(kLineBytes) || !channel_->holds(readQueue_ + 1)) {
    failInput(params.ini + " must have one channel, bursts of 64 B, and a cmd_queue_size above " +
              std::to_string(readQueue_));
  }
}

Memory::~Memory() = default;

gem5::Port& Memory::getPort(const std::string& name, gem5::PortID index) {
  return name == "port" ? port_ : AbstractMemory::getPort(name, index);
}

void Memory::init() {
  AbstractMemory::init();
  port_.sendRangeChange();
}

gem5::DrainState Memory::drain() {
  return drainWhen(
      *this, [this] { return reading_ + writing_ == 0 && port_.idle(); },
      [this] { signalDrainDone(); });
}

bool Memory::receive(PacketPtr packet) {
  if (packet->cacheResponding() || packet->isCleanEviction()) {
    spent_.reset(packet);
    return true;
  }
  panic_if(packet->isRead() == packet->isWrite(), "%s cannot serve %s", name(), packet->print());
  if (packet->isRead() ? reading_ == readQueue_ : writing_ == writeQueue_) {
    if (packet->isWrite()) ++queueFull_;
    owesRetry_ = true;
    return false;
  }
  if (!channel_->busy()) channel_->idleUntil(gem5::divCeil(curTick(), period_));
  // The crossbar leaves its own latency for the receiver to pay.
  const gem5::Tick delay =
      std::exchange(packet->headerDelay, 0) + std::exchange(packet->payloadDelay, 0);
  const uint64_t line = packet->getBlockAddr(kLineBytes) - getAddrRange().start();
  packet->isRead() ? read(packet, line, delay) : write(packet, line, delay);
  if (channel_->busy() && !clock_.scheduled()) schedule(clock_, channel_->cycle() * period_);
  return true;
}

// The bytes are taken last, so that no functional write can miss them on their way.
void Memory::read(PacketPtr packet, uint64_t line, gem5::Tick delay) {
  ++reading_;
  channel_->read(line, [this, packet, delay, accepted = curTick()](uint64_t cycle) {
    timeline_.at(cycle * period_ + delay, [this, packet, start = accepted + delay] {
      ++reads_;
      readTicks_ += curTick() - start;
      access(packet);
      finished(reading_, packet);
    });
  });
}

void Memory::write(PacketPtr packet, uint64_t line, gem5::Tick delay) {
  ++writing_;
  const PacketPtr response = packet->needsResponse() ? packet : nullptr;
  access(packet);
  if (response == nullptr) spent_.reset(packet);
  channel_->write(line, [this, response, delay, accepted = curTick()](uint64_t cycle) {
    const gem5::Tick end = std::max(cycle * period_, accepted + writeLatency_);
    timeline_.at(end + delay, [this, response, start = accepted + delay] {
      ++writes_;
      writeTicks_ += curTick() - start;
      finished(writing_, response);
    });
  });
}

void Memory::finished(unsigned& queue, PacketPtr response) {
  --queue;
  if (response != nullptr) port_.send(response);
  if (std::exchange(owesRetry_, false)) port_.sendRetryReq();
}

void Memory::tick() {
  const uint64_t rowHits = channel_->rowHits(), arrayWrites = channel_->arrayWrites();
  channel_->tick(writing_ == writeQueue_);
  rowHits_ += channel_->rowHits() - rowHits;
  arrayWrites_ += channel_->arrayWrites() - arrayWrites;
  if (channel_->busy()) schedule(clock_, channel_->cycle() * period_);
}

}  // namespace sspsim::gem5_host
