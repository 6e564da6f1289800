#pragma once

#include <functional>
#include <vector>

#include "engine/base/event_queue.h"
#include "engine/base/intervals.h"
#include "persist/nvram.h"

namespace sspsim::engine {

// Shares the stats out among the cores, the blocks of code and the intervals of time. A count goes
// to the core and the block that set its work going, however much later that work is done. The
// exception is the write of a heap line, which goes to whoever last stored to that line.
class Ledger : private OriginWatcher {
 public:
  using Counts = std::map<std::string, uint64_t>;  // Those that are not zero.
  struct Shares {
    std::vector<Counts> cores;
    std::map<uint64_t, Counts> blocks;  // By address. The kernel's own threads have 0.
    std::vector<Counts> intervals;
    Cycle interval = 0;
  };

  // Gives the block to charge for the one that a core starts on.
  using ChargedFor = std::function<uint64_t(CoreId, uint64_t pc)>;

  Ledger(const Stats& stats, EventQueue& events, unsigned cores, Cycle interval,
         ChargedFor chargedFor);

  // The core starts on a block, having retired all before it at that time.
  void enter(CoreId core, uint64_t pc, Cycle retired);
  // The running thread takes the core, which has been idle between these times.
  void resume(CoreId core, Cycle from, Cycle to);
  // Counts the core's time up to here.
  void chargeTime(CoreId core, Cycle retired);

  void stored(Line line) { storers_[line] = events_.origin(); }
  void issued(WriteId id, Line line);
  // Each runs what follows from that step of a write, for whoever issued it.
  void accepted(WriteId id, Nvram& nvram);
  void completed(WriteId id, Nvram& nvram);

  // As the measured region does with the stats: `restart` once they have gone back to those last
  // kept; at its end `flush`, and then `keep` once they hold its cycles.
  void flush() { leaving(events_.origin()); }
  void restart(Cycle start);
  void keep();

  Shares shares() const;

 private:
  using Row = std::vector<uint64_t>;  // By Stat::index.
  struct Accounts {
    std::vector<Row> cores;
    std::vector<FlatMap<size_t, uint64_t>> blocks;  // Each has few stats.
  };
  struct Write {
    Origin issuer, storer;
  };
  struct Clock {
    Cycle charged = 0;
    uint32_t block = 0;
  };

  void leaving(Origin origin) override;
  void add(Origin origin, size_t stat, uint64_t count);
  Counts named(const std::function<uint64_t(size_t)>& countOf) const;

  const Stats& stats_;
  EventQueue& events_;
  const ChargedFor chargedFor_;
  const size_t width_;
  Row seen_;
  Accounts accounts_, kept_;
  Row keptTotals_;
  std::vector<Clock> clocks_;
  std::vector<uint64_t> addresses_{0};  // Of the blocks.
  FlatMap<uint64_t, uint32_t> blocks_;
  FlatMap<Line, Origin> storers_;
  FlatMap<WriteId, Write> writes_;

  const Cycle interval_;
  Intervals intervals_;
  Cycle start_ = 0;
  bool counting_ = true;
};

}  // namespace sspsim::engine
