#pragma once

#include <vector>

#include "persist/design.h"

namespace sspsim {

// What a page walk has to read: nothing, a 4 KiB page's entry, or a 2 MiB page's, a level higher.
enum class Walk : uint8_t { kNone, kPage, kSuperpage };

// The page whose last-level entry stands for what that walk reads. The table a level higher is as
// dense as one for volatile pages, and is kept in DRAM.
constexpr TlbKey entryKey(TlbKey key, Walk walk) {
  constexpr uint64_t kPastSmallPages = 15 << 18;
  return walk == Walk::kSuperpage
             ? volatileKey(kPastSmallPages + raw(pageOf(key)) / kSuperpagePages)
             : key;
}

// Fills the cores' TLBs, and tells the design. An access always uses an entry for its 4 KiB page.
// Within a superpage that is cut from the large entry at no cost, and lasts only in the first
// level.
class TlbFiller {
 public:
  TlbFiller(const Context& context, Design& design);

  Walk walkFor(CoreId core, TlbKey key) const;
  Gate fill(CoreId core, TlbKey key);
  void drop(CoreId core, TlbEntry& entry);

 private:
  bool inSuperpage(TlbKey key) const;
  void makeRoomInFirstLevel(CoreId core);
  // Returns whether the first level had it.
  bool useSuperpage(CoreId core, Page page);

  const Context& context_;
  Design& design_;
  const Cycle secondLevelLatency_;
  FlatMap<Page, bool> remapped_;  // Superpages in which the design has used other frames.
};

}  // namespace sspsim
