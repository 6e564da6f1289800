#pragma once

#include <deque>

#include "persist/join.h"
#include "persist/ssp/journal.h"
#include "persist/ssp/ssp_cache.h"

namespace sspsim::ssp {

// Merges the two frames of pages that no TLB and no section holds, into the fuller one. It is an
// engine in the controller, not a thread, so it runs even when every core is waiting for it.
class Consolidator {
 public:
  Consolidator(const Context& context, SspCache& cache, Journal& journal);

  // To be called when a reference to the slot goes.
  void consider(Slot& slot);
  // A queued page is wanted again.
  void cancel(Slot& slot);
  // For promotion. Starts on a queued page now, if the engine has room, even under the lazy policy.
  void hurry(Slot& slot);
  // Likewise, moves a page that has no slot into the shadow of this free one, or of any.
  void move(Page page, Slot* free);
  // Wakes the core when a slot comes free, and sees to it that one does.
  void awaitSlot(CoreId core);

  // A planted fault: the slot is reused as soon as its RELEASE is in the journal's buffer.
  void skipWaitForRelease() { awaitRelease_ = false; }
  // Another: the lines that were copied stay cached under the losing frame.
  void skipRetags() { retags_ = false; }

 private:
  static bool shadowWins(const Slot& slot) {
    return slot.moving || __builtin_popcountll(slot.committed) > 32;
  }
  // The lines in the emptier frame.
  static uint64_t losers(const Slot& slot) {
    return shadowWins(slot) ? ~slot.committed : slot.committed;
  }

  void start();
  void begin(Slot& slot);
  void copy(Slot& slot, Line line);
  void release(Slot& slot);
  void remap(Slot& slot, Position record);
  void finish(Slot& slot);
  void recycle(Slot& slot);
  void rotate(Slot& slot);
  void exchangeShadows(Slot& slot, Slot& pooled);

  const Context& context_;
  SspCache& cache_;
  Journal& journal_;
  const bool lazy_;
  const size_t mostCopying_, reserve_, poolFrames_;
  const uint64_t rotateAfter_;
  bool awaitRelease_ = true, retags_ = true;

  std::deque<Slot*> queue_;
  std::vector<Join> copies_;  // By slot.
  size_t copying_ = 0, busy_ = 0, rotations_ = 0;
  Waiters waiters_;
};

}  // namespace sspsim::ssp
