#pragma once

#include <map>
#include <vector>

#include "gem5/queued_ports.h"
#include "gem5/timeline.h"

namespace sspsim::gem5_host {

// A guest's clwb and its kin, for DRAM lines. While a cleaned line's bytes are on their way down,
// gem5 lets another cache read the stale copy below them and keep it, and an invalidating clean
// can drop a write-back. So the stores to the line stop first, and all its copies are made equal.
class DramFlushes {
 public:
  explicit DramFlushes(Timeline& timeline) : timeline_(timeline) {}

  // While it does, a store or another flush of the line must wait.
  bool holds(Addr line) const { return !flushes_.empty() && flushes_.count(line) != 0; }
  void whenReleased(Addr line, Done done) { flushes_.at(line).waiters.push_back(std::move(done)); }

  // A store is on its way through the caches from one call to the other.
  void storeSent(Addr line) { stores_.push_back(line); }
  void storeAnswered(Addr line);

  void flush(Requester& cache, Addr line, Copies copies, Done done);

 private:
  struct Flush {
    Requester* cache;
    Copies copies;
    std::vector<Done> waiters;  // The flusher first, and then the others in turn.
  };

  void startUnlessStoring(Addr line);

  Timeline& timeline_;
  std::vector<Addr> stores_;
  std::map<Addr, Flush> flushes_;
};

}  // namespace sspsim::gem5_host
