#pragma once

#include <vector>

#include "gem5/queued_ports.h"
#include "gem5/timeline.h"
#include "persist/tlb.h"

namespace sspsim::gem5_host {

class Machine;

// One core's wide TLB and the walks that fill it.
class PageWalker {
 public:
  struct Timing {
    gem5::Tick cycle;
    Cycle upperLevels;
    unsigned walkers;
  };

  // `filled` runs when a walk's entry can be used.
  PageWalker(Machine& machine, CoreId core, Timeline& timeline, Timing timing, Done filled);

  void readThrough(Requester& port) { port_ = &port; }
  bool idle() const { return walks_.empty(); }

  // Null until a walk has brought the entry in.
  TlbEntry* translate(Addr address);
  // The hardware may now take a page that it held back.
  void wake();

 private:
  struct Walk {
    TlbKey key;
    bool asleep;
    gem5::Tick since = 0;
  };

  std::vector<Walk>::iterator walkFor(TlbKey key);
  void walk(TlbKey key);
  void fill(TlbKey key);

  Machine& machine_;
  const CoreId core_;
  Tlb& tlb_;
  Timeline& timeline_;
  const Timing timing_;
  const Done filled_;
  Requester* port_ = nullptr;
  std::vector<Walk> walks_;
};

}  // namespace sspsim::gem5_host
