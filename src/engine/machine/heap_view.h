#pragma once

#include <ssp_abi.h>

#include <vector>

#include "engine/base/addresses.h"
#include "persist/flat_map.h"

namespace sspsim::engine {

// Is told what the guest does to the heap, in the order that it takes effect.
class HeapObserver {
 public:
  virtual ~HeapObserver() = default;
  // `word` is the heap offset of an aligned word, and `value` all of its new bytes.
  virtual void stored(CoreId core, uint64_t word, uint64_t value) = 0;
  virtual void flushing(CoreId core, Line line) = 0;
  virtual void fenced(CoreId core) = 0;
  // An END that will roll back is told as an ABORT.
  virtual void ringing(CoreId core, ssp_doorbell bell, uint64_t value) = 0;
  virtual void rung(CoreId core, ssp_doorbell bell) = 0;
};

// The heap as the guest sees it: the flat bytes that its instructions work on. It follows sections
// by itself and knows no design, which makes it the reference in checking mode.
class HeapView {
 public:
  HeapView(uint8_t* bytes, unsigned cores, bool checkOwners);

  void observe(HeapObserver* observer) { observer_ = observer; }
  LineData& line(Line line) const { return reinterpret_cast<LineData*>(bytes_)[raw(line)]; }

  // Throws CheckFailed if the simulated hierarchy's copy of the line differs in these bytes.
  void checkLoad(GuestAddr address, unsigned size, const LineData& simulated) const;
  // Before a store changes the bytes. The first form is for one that lies within a line.
  void willStore(CoreId core, GuestAddr address, unsigned size, uint64_t value);
  void willStore(CoreId core, const Access& access, uint64_t value) {
    const unsigned first = access.firstBytes();
    willStore(core, access.address, first, value);
    if (access.split()) willStore(core, access.rest, access.size - first, value >> 8 * first);
  }
  void flushing(CoreId core, Line line) const {
    if (observer_ != nullptr) observer_->flushing(core, line);
  }
  void fenced(CoreId core) const {
    if (observer_ != nullptr) observer_->fenced(core);
  }
  // Before and after a doorbell store.
  void ringing(CoreId core, ssp_doorbell bell, uint64_t value, bool overflowed);
  void rung(CoreId core, ssp_doorbell bell) const {
    if (observer_ != nullptr) observer_->rung(core, bell);
  }

 private:
  struct Section {
    bool open = false;
    std::vector<std::pair<Line, LineData>> before;
  };

  uint8_t* const bytes_;
  const bool checkOwners_;
  HeapObserver* observer_ = nullptr;
  std::vector<Section> sections_;
  FlatMap<Line, uint64_t> writers_;  // Masks of the cores whose open sections wrote each line.
};

}  // namespace sspsim::engine
