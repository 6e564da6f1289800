#pragma once

#include <string>

#include "persist/host.h"
#include "persist/parameters.h"
#include "persist/stats.h"

namespace sspsim::engine {

// The parameters and stats of DRAM, or of NVRAM.
struct MemoryKind {
  MemoryKind(const std::string& name, uint64_t banks, uint64_t rowBytes, uint64_t writeTime,
             uint64_t refreshTime);

  const Parameter banks, rowSize, mapping, readLatency, rowHitLatency, writeLatency, readQueue,
      writeQueue, rowWrites, refreshInterval, refreshTime, controllerLatency;
  // Of the controller's scheduling of writes.
  const Parameter rowHitStreak, busyReads, writeBusWait, writeMaxWait, writeWatermark;
  const Stat reads, readCycles, rowHits, rowOpenings, arrayWrites, writeCycles, queueFull;
};

extern const MemoryKind kDram, kNvram;
extern const Parameter kDramSize, kBurstTime, kSharedBus;

// The memory's clock ticks this often in a line's time on the bus.
constexpr uint64_t kClocksPerBurst = 4;

// A memory's latencies in the cores' cycles. Throws BadInput if they do not fit together.
struct Latencies {
  Latencies(const MemoryKind& kind, const Settings& settings);

  const Cycle read, rowHit, write, burst;
};

// Told of each write's progress, always from an event.
class WriteListener {
 public:
  virtual ~WriteListener() = default;
  virtual void accepted(WriteId id) = 0;
  virtual void completed(WriteId id) = 0;
  // A bank has taken the write, and will be done at `end`.
  virtual void started(WriteId /*id*/, size_t /*bank*/, Cycle /*start*/, Cycle /*end*/) {}
};

// A memory as the last cache sees it. It keeps time and holds no bytes.
class Memory {
 public:
  virtual ~Memory() = default;

  // Returns when the line has come back. Arrivals need not be in order.
  virtual Cycle read(uint64_t address, Cycle arrival) = 0;
  virtual void write(uint64_t address, WriteId id) = 0;
  // Writes that wait for room to go on.
  virtual size_t backlog() const = 0;
};

}  // namespace sspsim::engine
