#pragma once

#include <map>
#include <vector>

#include "engine/crash/common/report.h"
#include "engine/crash/states/dram_pointers.h"
#include "engine/crash/states/history.h"

namespace sspsim::engine {

// Notes what a run does that is wasteful or suspect, though it need not be wrong.
class Advisor {
 public:
  void stored(SiteId site, Line line, uint64_t value, PointsToDram points);
  void flushing(SiteId site, Line line, uint16_t agent);
  // An mfence may be there to order loads, so it counts only in a program with one thread.
  void fenced(SiteId site, bool needed, bool ordersLoads);

  // `leftOver` has the site of each store that was not durable at the exit.
  std::vector<Advice> advise(const History& history, const std::vector<SiteId>& leftOver,
                             bool threaded) const;

 private:
  // One site's values that may or may not be pointers. They are taken for pointers into an array
  // if they differ, as a constant does not, and none is unlikely, as some of a count's would be.
  struct Doubtful {
    void add(uint64_t value, PointsToDram points);
    uint64_t pointers() const;

    uint64_t count, first;
    bool differ, anyUnlikely;
  };
  struct Counts {
    uint64_t stores, nonZero, pointers, flushes, needlessFlushes, fences, needlessFences;
    Doubtful doubtful;
    bool ordersLoads;
  };

  std::map<SiteId, Counts> sites_;
  // Of each line that has been written: who has flushed it since, plus one, or zero.
  FlatMap<Line, uint32_t> flushedBy_;
};

}  // namespace sspsim::engine
