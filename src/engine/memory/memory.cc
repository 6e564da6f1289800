#include "engine/memory/memory.h"

#include <algorithm>

#include "persist/errors.h"

namespace sspsim::engine {
namespace {

constexpr Parameter::Range kLatencies{1 * kNs, 1000 * kUs};

}  // namespace

MemoryKind::MemoryKind(const std::string& name, uint64_t banks, uint64_t rowBytes,
                       uint64_t writeTime, uint64_t refreshTime)
    : banks(name + ".banks", Kind::kCount, banks, {1, 1024}, "Banks, each with a row buffer."),
      rowSize(name + ".row_size", Kind::kBytes, rowBytes, {kLineBytes, kMiB}, "One row buffer."),
      mapping(name + ".mapping", {"row", "line"},
              "What goes to each bank in turn: a whole row of consecutive addresses, or one line."),
      readLatency(name + ".read_latency", Kind::kTime, 50 * kNs, kLatencies,
                  "A read that misses the row buffer, from an idle controller's queue to its last "
                  "byte."),
      rowHitLatency(name + ".row_hit_latency", Kind::kTime, 22500, kLatencies,
                    "A read that hits the row buffer; never more than one that misses."),
      writeLatency(name + ".write_latency", Kind::kTime, writeTime, kLatencies,
                   "A write, from an idle controller's queue until the array has it."),
      readQueue(name + ".read_queue", Kind::kCount, 64, {1, 4096}, "Reads in progress at once."),
      writeQueue(name + ".write_queue", Kind::kCount, 64, {1, 4096},
                 "Writes accepted and not yet in the array."),
      rowWrites(name + ".row_writes", {"pipelined", "serial"},
                "Writes to the row that a bank is writing share its time in the array, or each "
                "waits for the last."),
      refreshInterval(name + ".refresh_interval", Kind::kTime, 7800 * kNs, {1 * kUs, 1000 * kUs},
                      "From one refresh of all banks to the next."),
      refreshTime(name + ".refresh_time", Kind::kTime, refreshTime, {0, 100 * kUs},
                  "How long a refresh holds the banks once their rows are closed; 0 for none."),
      controllerLatency(name + ".controller_latency", Kind::kTime, 0, {0, 1000 * kUs},
                        "The round trip from L3 to the controller, added to every read and to "
                        "every write's acknowledgement."),
      rowHitStreak(name + ".row_hit_streak", Kind::kCount, 16, {1, 4096},
                   "Writes to the open row that may pass an older write, one after the other."),
      busyReads(name + ".busy_reads", Kind::kCount, 10, {1, 4096},
                "With this many reads in progress, writes gather and the bus is not turned round "
                "for a single one. Tuned against DRAMsim3."),
      writeBusWait(name + ".write_bus_wait", Kind::kCount, 2, {0, 4096},
                   "In line times: a write whose bank is free starts at once if reads keep it from "
                   "the bus no longer than this. Tuned against DRAMsim3."),
      writeMaxWait(name + ".write_max_wait", Kind::kCount, 256, {1, 1 << 20},
                   "In line times: once a gathered write has waited this long, all are drained."),
      writeWatermark(name + ".write_watermark", Kind::kCount, 25, {1, 100},
                     "The percentage of the write queue at which gathered writes are drained."),
      reads(name + ".reads", "lines", "Reads, by the caches and the controller's engines."),
      readCycles(name + ".read_cycles", "cycles", "Reads' time in the controller, summed."),
      rowHits(name + ".row_hits", "lines", "Reads that found their row open."),
      rowOpenings(name + ".row_openings", "rows",
                  "Rows read into a row buffer, for a read or a write."),
      arrayWrites(name + ".array_writes", "lines",
                  "Writes that reached the array, after those to one line merged in the queue."),
      writeCycles(name + ".write_cycles", "cycles",
                  "Time from each write's acceptance to its completion, summed."),
      queueFull(name + ".write_queue_full", "lines", "Writes that arrived at a full queue.") {}

const MemoryKind kDram{"dram", 64, kKiB, 50 * kNs, 350 * kNs};
const MemoryKind kNvram{"nvram", 32, 2 * kKiB, 200 * kNs, 0};
const Parameter kDramSize{
    "dram.size", Kind::kBytes, 8 * kGiB, {256 * kMiB, 256 * kGiB}, "DRAM capacity."};
const Parameter kBurstTime{"bus.line_time",
                           Kind::kTime,
                           5 * kNs,
                           {100, 1 * kUs},
                           "How long one line occupies a memory bus; 5 ns is 12.8 GB/s."};
const Parameter kSharedBus{
    "bus.shared", Kind::kFlag, 1, {0, 1}, "DRAM and NVRAM contend for one memory bus."};

Latencies::Latencies(const MemoryKind& kind, const Settings& settings)
    : read(std::max<Cycle>(1, settings.cycles(kind.readLatency))),
      rowHit(std::clamp<Cycle>(settings.cycles(kind.rowHitLatency), 1, read)),
      write(std::max<Cycle>(1, settings.cycles(kind.writeLatency))),
      burst(std::max<Cycle>(1, settings.cycles(kBurstTime))) {
  for (const Parameter* latency : {&kind.readLatency, &kind.rowHitLatency, &kind.writeLatency}) {
    if (settings[*latency] < settings[kBurstTime]) {
      throw BadInput(latency->name + " includes the line's time on the bus: raise it or lower " +
                     kBurstTime.name);
    }
  }
}

}  // namespace sspsim::engine
