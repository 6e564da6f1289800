#include "gem5/dram_flushes.h"

#include <algorithm>
#include <utility>

namespace sspsim::gem5_host {

void DramFlushes::storeAnswered(Addr line) {
  stores_.erase(std::find(stores_.begin(), stores_.end(), line));
  if (holds(line)) startUnlessStoring(line);
}

void DramFlushes::flush(Requester& cache, Addr line, Copies copies, Done done) {
  flushes_[line] = {&cache, copies, {std::move(done)}};
  startUnlessStoring(line);
}

void DramFlushes::startUnlessStoring(Addr line) {
  if (std::count(stores_.begin(), stores_.end(), line) != 0) return;
  timeline_.after(0, [this, line] {
    const Flush& flush = flushes_.at(line);
    flush.cache->writeAtOnce(line, flush.cache->readAtOnce(line));
    flush.cache->clean(line, flush.copies, [this, line] {
      timeline_.after(0, [this, line] {
        const auto finished = flushes_.extract(line);
        for (const Done& waiter : finished.mapped().waiters) waiter();
      });
    });
  });
}

}  // namespace sspsim::gem5_host
