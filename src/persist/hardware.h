#pragma once

#include <ssp_abi.h>

#include <memory>
#include <string>
#include <vector>

#include "persist/design.h"
#include "persist/in_place.h"
#include "persist/tlb_filler.h"

namespace sspsim {

extern const Stat kTransactions;

// The persistence hardware as a host sees it: the TLBs, the doorbell, line ownership and the
// fall-back path, around one design. A broken rule throws GuestError.
class Hardware {
 public:
  struct Fill {
    NvAddr source;
    const LineData& data;
  };

  Hardware(Host& host, const DesignInfo::Parts& design, const Settings& settings, Stats& stats,
           LineStore contents);

  Nvram& nvram() { return nvram_; }
  const Layout& layout() const { return context_.layout; }
  const Design& design() const { return *design_; }

  // The common cases need no call. A load goes ahead if its page is in tlb() and its line is not
  // `flipping`; a store, if its line is `updated` as well. Otherwise: fillTlb, wait, or store.
  Tlb& tlb(CoreId core) { return tlbs_[core]; }
  // The host makes this walk before it asks for a fill.
  Walk walkFor(CoreId core, TlbKey key) const { return filler_.walkFor(core, key); }
  Gate fillTlb(CoreId core, TlbKey key) { return filler_.fill(core, key); }
  void dropTlbEntry(CoreId core, TlbEntry& entry) { filler_.drop(core, entry); }
  Gate store(CoreId core, TlbEntry& entry, Line line);

  // A store to the doorbell page. The host handles the ROI and set-up registers itself.
  Gate ring(CoreId core, ssp_doorbell bell, uint64_t value);
  ssp_status status(CoreId core) const { return sections_[core].status; }
  // clwb and its kin.
  void flush(CoreId core, Line line, Copies copies, Done durable);
  void countDramFlush();

  // Below the caches.
  Fill fetch(Line line, NvAddr cachedAs) const;
  void evicted(Line line, NvAddr cachedAs, const LineData& data);
  bool drainsInPlace(Line line) const;

  bool inSection(CoreId core) const { return sections_[core].phase != Phase::kClosed; }
  bool inHardwareSection(CoreId core) const {
    const Phase phase = sections_[core].phase;
    return phase == Phase::kOpen || phase == Phase::kSwitching || phase == Phase::kInPlace ||
           overflowed(core);
  }
  // Whether its END will roll it back.
  bool overflowed(CoreId core) const {
    return sections_[core].phase == Phase::kOverflowed || sections_[core].phase == Phase::kYielding;
  }
  // What the core is waiting for, for a deadlock report; empty if it is not a line.
  std::string describeWait(CoreId core) const;

  // A planted fault: a section takes a line that another one owns.
  void ignoreOwnership() { ownershipIgnored_ = true; }

 private:
  enum class Phase : uint8_t {
    kClosed,
    kOpen,
    kSwitching,  // It has overflowed or given way, and waits to carry on in place.
    kInPlace,
    kRestoring,
    // A section that asked to be rerun takes these two instead.
    kOverflowed,  // Doomed, but it runs on to its END with its new lines held aside.
    kYielding,    // On its way there, to break a cycle of waits for units.
    kClosing,
    kFinished,  // Durable or undone; the core has yet to hear.
    kHandler,
    kFallbackBody,
  };
  enum class Hold : uint8_t { kClaimed, kAdmitted, kInUnit, kHeldAside, kLogged };
  struct Owner {
    CoreId core;
    Hold hold;
  };
  struct Section {
    Phase phase = Phase::kClosed;
    ssp_status status = SSP_STATUS_COMMITTED;
    bool carriesOn = false, allocatorsOwn = false;  // As its BEGIN said.
    bool committing = false, yielded = false;
    unsigned retries = 0;
    std::vector<Line> admitted, others;
    Line wanted = kNoLine;
    Cycle openSince = 0, closingSince = 0;
    Waiters waiters;
  };

  Gate atomicStore(CoreId core, TlbEntry& entry, Line line);
  Gate admit(CoreId core, Line line);
  Gate awaitOwner(CoreId core, Line line);
  void switchToLog(CoreId core);
  void yieldUnits(CoreId core);
  Gate close(CoreId core, bool commit);
  void startClosing(CoreId core, bool commit);
  void closed(CoreId core);
  Gate ringFallback(CoreId core, ssp_doorbell bell, uint64_t value);
  void finish(CoreId core, const char* kind);
  void release(CoreId core);
  bool heldAside(Line line) const;

  Nvram nvram_;
  std::vector<Tlb> tlbs_, superpageTlbs_;
  const Context context_;
  const bool atomic_;
  bool ownershipIgnored_ = false;
  std::unique_ptr<Design> design_;
  TlbFiller filler_;
  InPlace inPlace_;

  std::vector<Section> sections_;
  FlatMap<Line, Owner> owners_;
  FlatMap<Line, LineData> aside_;  // Evicted lines of overflowed sections. Volatile.
};

}  // namespace sspsim
