#pragma once

#include <vector>

#include "persist/ssp/consolidator.h"
#include "persist/ssp/shootdown.h"

namespace sspsim::ssp {

// Section 3.5 of the paper. A 2 MiB page has no bitmaps, so the system demotes it to 4 KiB pages at
// its first atomic store, and promotes it again once it has been idle for a while.
//
// NVRAM does not record which is which. A superpage is 2 MiB whose pages are all whole and in their
// own frames, so a restart works that out. Promotion gets there by consolidations alone.
class Superpages {
 public:
  Superpages(const Context& context, SspCache& cache, Consolidator& consolidator, Journal& journal,
             Shootdown& shootdown);

  bool contains(Page page) const {
    return !regions_.empty() && regionOf(page).state == State::kWhole;
  }
  // Before a section's first store to a line. If this is false the core waits, and is woken.
  bool admitStore(CoreId core, Page page);
  // At a TLB miss on a 4 KiB page: takes promotion a step further, if it is due. True if that is
  // done.
  bool promote(CoreId core, Page page);

 private:
  enum class State : uint8_t { kWhole, kDemoting, kDemoted };
  struct Region {
    State state = State::kWhole;
    Cycle nextStep = 0;
    // Cores that asked for its demotion, and have yet to store. It is not idle until they have.
    uint64_t wanted = 0;
  };

  Region& regionOf(Page page) { return regions_[raw(page) / kSuperpagePages]; }
  const Region& regionOf(Page page) const { return regions_[raw(page) / kSuperpagePages]; }
  uint64_t pagesFrom(Page first) const;
  void demote(CoreId core, Page first);
  void dropSlotless(CoreId core, Page first);
  void evict(Slot& slot, uint64_t& interrupted);
  void bringHome(Page first, const std::vector<Page>& displaced, uint64_t& interrupted);

  const Context& context_;
  SspCache& cache_;
  Consolidator& consolidator_;
  Journal& journal_;
  Shootdown& shootdown_;
  std::vector<Region> regions_;  // None on a machine without superpages.
  const Cycle demotionLatency_, idleTime_;
};

}  // namespace sspsim::ssp
