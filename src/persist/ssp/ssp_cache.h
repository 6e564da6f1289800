#pragma once

#include <deque>

#include "persist/design.h"
#include "persist/ssp/format.h"

namespace sspsim::ssp {

struct Slot {
  enum class State : uint8_t { kFree, kActive, kQueued, kConsolidating };

  NvAddr locate(Line line, uint64_t bitmap) const {
    return addressOf((bitmap & bitOf(line)) != 0 ? shadow : home, indexOf(line));
  }
  // The current bitmap once the flips in flight have arrived.
  uint64_t newest() const { return (current & ~flipping) | (target & flipping); }

  SlotId id = 0;
  State state = State::kFree;
  bool moving = false;  // Its consolidation is to end in the shadow frame, whatever that costs.
  bool awaited =
      false;  // A promotion needs its shadow frame, so once free it is the last to be taken.
  Page page{};
  Frame home{}, shadow{};
  uint64_t current = 0;
  uint64_t committed = 0;  // As of the journal's head.
  uint64_t durable = 0;    // As recovery would find it.
  uint64_t flipping = 0, target = 0;
  // The TLB and core reference counts, as masks of cores: one core's commit must not unpin a page
  // that another is still writing.
  uint64_t tlbs = 0, writers = 0;
  Cycle busySince = 0;
  uint64_t wear = 0;  // Lines written through this slot since it got its shadow.
};

// The transient SSP cache and, since each slot owns a shadow frame, the pool of those. The slots
// live in DRAM, behind a direct-mapped slice of L3.
class SspCache {
 public:
  // Starts from the persistent SSP cache.
  SspCache(const Context& context, const Format& format);

  const Slot* find(Page page) const;
  Slot* find(Page page) { return const_cast<Slot*>(std::as_const(*this).find(page)); }
  std::vector<Slot>& slots() { return slots_; }
  const std::vector<Slot>& slots() const { return slots_; }
  SlotId usableSlots() const { return format_.usableSlots; }
  size_t freeSlots() const { return free_.size(); }

  // Neither writes to NVRAM: recovery takes a slot with no committed bits as unbound.
  Slot* bind(Page page);
  // To this slot, which is free.
  Slot& bind(Page page, Slot& slot);
  void unbind(Slot& slot);

  Cycle latency() const { return latency_; }
  uint64_t sliceBytes() const { return slice_.size() * kLineBytes; }
  // Brings the slot into the slice. On a miss it returns false, and `loaded` runs later.
  bool access(const Slot& slot, Done loaded);

  // Each frame is exactly one page's home or one slot's shadow.
  void auditFrames() const;

 private:
  const Context& context_;
  const Format& format_;
  const Cycle latency_;
  std::vector<Slot> slots_;
  FlatMap<Page, SlotId> bound_;
  std::deque<SlotId> free_;
  std::vector<uint32_t> slice_;
};

}  // namespace sspsim::ssp
