#include "gem5/page_walker.h"

#include <algorithm>
#include <utility>

#include "gem5/machine.h"

namespace sspsim::gem5_host {

PageWalker::PageWalker(Machine& machine, CoreId core, Timeline& timeline, Timing timing,
                       Done filled)
    : machine_(machine),
      core_(core),
      tlb_(machine.hardware().tlb(core)),
      timeline_(timeline),
      timing_(timing),
      filled_(std::move(filled)) {}

TlbEntry* PageWalker::translate(Addr address) {
  const TlbKey key = machine_.inHeap(address) ? heapKey(pageOf(machine_.lineAt(address)))
                                              : volatileKey(address / kPageBytes);
  if (TlbEntry* entry = tlb_.access(key)) return entry->ready <= gem5::curTick() ? entry : nullptr;
  if (walks_.size() < timing_.walkers && walkFor(key) == walks_.end()) {
    walks_.push_back({key, false});
    walk(key);
  }
  return nullptr;
}

// The walk is made again, as the page may have moved.
void PageWalker::wake() {
  for (Walk& held : walks_) {
    if (std::exchange(held.asleep, false)) walk(held.key);
  }
}

std::vector<PageWalker::Walk>::iterator PageWalker::walkFor(TlbKey key) {
  return std::find_if(walks_.begin(), walks_.end(),
                      [key](const Walk& walk) { return walk.key == key; });
}

void PageWalker::walk(TlbKey key) {
  const sspsim::Walk kind = machine_.hardware().walkFor(core_, key);
  if (kind == sspsim::Walk::kNone) {
    fill(key);
    return;
  }
  timeline_.after(timing_.upperLevels * timing_.cycle, [this, key, kind] {
    port_->read(machine_.pageTableEntry(entryKey(key, kind)), kWordBytes,
                [this, key] { fill(key); });
  });
}

void PageWalker::fill(TlbKey key) {
  const Gate gate = Machine::guarded([&] { return machine_.hardware().fillTlb(core_, key); });
  if (!gate.open) {
    walkFor(key)->asleep = true;
    return;
  }
  // The walker is held until the entry can be used, or later fills could push it out unused.
  const gem5::Tick ready = tlb_.find(key)->ready = gem5::curTick() + gate.delay * timing_.cycle;
  timeline_.at(ready, [this, key] {
    walks_.erase(walkFor(key));
    filled_();
  });
}

}  // namespace sspsim::gem5_host
