#pragma once

#include <array>
#include <deque>
#include <vector>

#include "engine/base/calendar.h"
#include "engine/base/event_queue.h"
#include "engine/memory/memory.h"
#include "engine/memory/refresh.h"

namespace sspsim::engine {

// One channel: its queues, and its banks with their row buffers.
// A read books its bank and the bus at once, and so goes before every write that has not started.
class Controller final : public Memory {
 public:
  Controller(const MemoryKind& kind, const Settings& settings, EventQueue& events, Bus& bus,
             Stats& stats, WriteListener* listener);

  Cycle read(uint64_t address, Cycle arrival) override;
  void write(uint64_t address, WriteId id) override;
  size_t backlog() const override { return arrived_.size(); }

 private:
  struct Write {
    uint64_t address;
    WriteId id;
    Cycle accepted;
  };
  using Pending = std::vector<Write>::iterator;
  // A row's stay in the row buffer: the bank turns to it, it can be read, and it has to leave.
  struct Opening {
    uint64_t row = ~uint64_t{0};
    Cycle start = 0, ready = 0, end = kNever;
  };
  struct Bank {
    Calendar busy;
    std::array<Opening, 8> openings;  // The latest first. Several may be booked ahead.
    Cycle refreshedAt = kNever;       // When a refresh closes the latest.
    std::vector<Write> queued;
    std::deque<Write> writing;
    Cycle writesEnd = 0, lastCompletion = 0, columnFree = 0;
    Cycle wakeAt = kNever;
    bool claimed = false;  // By its oldest write, which waits only for the bus.
    unsigned streak = 0;   // Row hits that have gone before an older write.
  };

  uint64_t rowOf(uint64_t address) const { return address / rowsBytes_; }
  Bank& bankOf(uint64_t address) { return banks_[address / interleave_ % banks_.size()]; }
  Cycle firstFree(Bank& bank, Cycle from, Cycle length);
  Cycle open(Bank& bank, uint64_t row, Cycle start);
  Cycle busSlot(Cycle from, const Bus& barred, Cycle lead);
  Cycle readArray(Bank& bank, uint64_t row, Cycle start);

  void scheduleAccept();
  void accept();
  void startWrites(Bank& bank);
  void drain();
  Pending rowHitWrite(Bank& bank, Cycle time) const;
  bool inOpenRow(const Bank& bank, const Write& write, Cycle time) const;
  Cycle bankFree(Bank& bank, Cycle from);
  void startWrite(Bank& bank, Pending write, Cycle time);
  void wakeAt(Bank& bank, Cycle time);
  void completeWrite(Bank& bank);

  const MemoryKind& kind_;
  EventQueue& events_;
  Bus& bus_;
  Stats& stats_;
  WriteListener* const listener_;
  const uint64_t rowsBytes_;   // One row of every bank.
  const uint64_t interleave_;  // The bytes that go to each bank in turn.
  const uint64_t writeQueue_;
  const Latencies latency_;
  // The latencies, split as DDR splits them: tCK, CL, tRP + tRCD, tRP, CWL and tWR.
  const Cycle clock_, column_, opening_, precharge_, writeColumn_, recovery_;
  const bool pipelined_;
  const uint64_t longestStreak_, busyReads_, watermark_;
  const Cycle shortWait_, longestWait_;

  Refresh refresh_;
  Bus noReads_, noWrites_;  // The bus is turning round.
  std::vector<Bank> banks_;
  Pool readQueue_;
  std::deque<Write> arrived_;
  size_t held_ = 0;  // A write keeps its queue entry until the array has it.
  bool accepting_ = false;
  size_t waiting_ = 0;  // Those that have not started.
};

}  // namespace sspsim::engine
