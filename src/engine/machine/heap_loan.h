#pragma once

#include <deque>

#include "engine/base/lazy_array.h"
#include "persist/hardware.h"

namespace sspsim::engine {

// Most of a large heap's pages are the same in NVRAM as in the guest's flat memory, so NVRAM's
// array borrows those. It gets a copy of its own just before the guest changes one, and gives that
// up once the two agree again. None of this takes simulated time, or changes what either holds.
class HeapLoan {
 public:
  // Without `lends` the array always has copies, as it must to be checked against the guest's.
  HeapLoan(Hardware& hardware, const uint8_t* flat, bool lends);

  // The frame is to hold what the guest has in the page.
  void format(Page page, Frame frame);
  // The same, if it holds that already.
  bool offer(Page page);
  void willChange(Page page) {
    if (watching_ && states_[raw(page)] != kChanged) recall(page);
  }
  // While nothing reads the array, the guest may change what it has borrowed.
  void setWatching(bool watching) { watching_ = watching && lends_; }

 private:
  // Any other state is the number of the frame that has borrowed the page, plus kLent.
  enum : uint32_t { kUnused, kChanged, kLent };

  [[gnu::noinline]] void recall(Page page);

  Hardware& hardware_;
  LineStore& array_;
  const LineStore::PageData* const flat_;
  const bool lends_;
  bool watching_;
  LazyArray<uint32_t> states_;
  uint64_t pages_ = 0;        // Those that are not kUnused.
  std::deque<Page> changed_;  // Oldest first.
};

}  // namespace sspsim::engine
