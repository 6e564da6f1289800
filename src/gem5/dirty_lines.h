#pragma once

#include <vector>

#include "gem5/queued_ports.h"
#include "persist/hardware.h"

namespace sspsim::gem5_host {

// The heap lines whose newest bytes are not what Hardware::fetch gives.
//
// The hardware needs such bytes at once (a retag, an undo entry, eADR's drain), and gem5 cannot
// supply them: a functional read may find an older copy in a write buffer, and a clean that meets
// a write-back can answer early or drop it. So each store is mirrored here as it completes. Stores
// to one line from different cores take turns, which makes this order the caches' order too.
class DirtyLines {
 public:
  DirtyLines(Hardware& hardware, bool checking) : hardware_(hardware), checking_(checking) {}

  const LineData& newest(Line line) const;
  // Where a fill reads: after a retag, the old side until the first write-back.
  NvAddr source(Line line) const;

  // Whether the line is dirty, and no other core has used it since this one stored to it.
  bool isPrivateTo(Line line, CoreId core) const;

  void loading(Line line, CoreId core);
  void stored(Line line, CoreId core, PacketPtr store);
  void overwrite(Line line, CoreId core, const LineData& data);
  void retag(Line line, NvAddr from, NvAddr to);
  void discard(Line line);
  // Passes the line to the hardware, if it is dirty.
  void clean(Line line);
  // In order of address.
  std::vector<Line> all() const;

  // A store is on its way through the caches from claim() to release().
  bool claimedByOther(Line line, CoreId core) const;
  void claim(Line line, CoreId core);
  void release(Line line);
  // With no store on its way, `done` runs at once.
  void whenUnclaimed(Line line, Done done);

  // Checking mode: throws CheckFailed if the caches answered a load with other bytes than these.
  void checkLoad(Line line, PacketPtr load) const;

 private:
  struct Dirty {
    LineData data;
    NvAddr source;
    CoreId soleUser = kController;
  };
  struct Claim {
    CoreId core = 0;
    unsigned stores = 0;
    std::vector<Done> waiters;
  };

  Hardware::Fill fetch(Line line) const;
  LineData& change(Line line, CoreId core);

  Hardware& hardware_;
  const bool checking_;
  FlatMap<Line, Dirty> dirty_;
  FlatMap<Line, Claim> claims_;
  FlatMap<Line, gem5::Tick> changedAt_;  // Checking mode only.
};

}  // namespace sspsim::gem5_host
