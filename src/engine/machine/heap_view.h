#pragma once

#include <ssp_abi.h>

#include <vector>

#include "engine/base/addresses.h"
#include "engine/machine/heap_loan.h"

namespace sspsim::engine {

enum class StoreKind : uint8_t { kPlain, kStreaming, kTransactional };
enum class FlushKind : uint8_t {
  kUnordered,  // clwb and clflushopt
  kOrdered,    // clflush
  kCombining,  // A write-combining buffer gives its line up.
  kKernels,
};
struct Fence {
  // kImplied is part of another instruction, such as a locked one.
  enum Kind : uint8_t { kStore, kFull, kImplied, kKernels };
  Kind kind;
  uint64_t pc = 0;  // Only while the heap is observed.
};

// Is told what the guest does to the heap, in the order that it takes effect.
class HeapObserver {
 public:
  virtual ~HeapObserver() = default;
  // `word` is the heap offset of an aligned word, and `value` all of its new bytes.
  virtual void stored(CoreId core, uint64_t word, uint64_t value, StoreKind kind) = 0;
  virtual void flushing(CoreId core, Line line, FlushKind kind) = 0;
  // An ordered flush has ended.
  virtual void flushed(CoreId /*core*/, Line /*line*/) {}
  virtual void fenced(CoreId core, Fence fence) = 0;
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
  void lendThrough(HeapLoan& loan) { loan_ = &loan; }
  bool observed() const { return observer_ != nullptr; }
  LineData& line(Line line) const { return reinterpret_cast<LineData*>(bytes_)[raw(line)]; }

  // Throws CheckFailed if the simulated hierarchy's copy of the line differs in these bytes.
  void checkLoad(GuestAddr address, unsigned size, const LineData& simulated) const;
  // Just before any change to the bytes, with no suspension between. willStore includes it.
  void willChange(GuestAddr address) const {
    if (loan_ != nullptr && inHeap(address)) loan_->willChange(pageOf(heapLine(address)));
  }
  // Before a store changes the bytes. The first form is for one that lies within a line.
  void willStore(CoreId core, GuestAddr address, unsigned size, uint64_t value,
                 StoreKind kind = StoreKind::kPlain) {
    willChange(address);
    const Section& section = sections_[core];
    const bool known = !section.open || section.latest == heapLine(address);
    if (!known || checkOwners_ || observer_ != nullptr) follow(core, address, size, value, kind);
  }
  void willStore(CoreId core, const Access& access, uint64_t value) {
    const unsigned first = access.firstBytes();
    willStore(core, access.address, first, value);
    if (access.split()) willStore(core, access.rest, access.size - first, value >> 8 * first);
  }
  void flushing(CoreId core, Line line, FlushKind kind) const {
    if (observer_ != nullptr) observer_->flushing(core, line, kind);
  }
  void flushed(CoreId core, Line line) const {
    if (observer_ != nullptr) observer_->flushed(core, line);
  }
  void fenced(CoreId core, Fence fence) const {
    if (observer_ != nullptr) observer_->fenced(core, fence);
  }
  // Before and after a doorbell store.
  void ringing(CoreId core, ssp_doorbell bell, uint64_t value, bool overflowed);
  void rung(CoreId core, ssp_doorbell bell) const {
    if (observer_ != nullptr) observer_->rung(core, bell);
  }

 private:
  struct Section {
    bool open = false;
    Line latest = kNoLine;  // Of those in `before`.
    std::vector<std::pair<Line, LineData>> before;
  };

  void follow(CoreId core, GuestAddr address, unsigned size, uint64_t value, StoreKind kind);

  uint8_t* const bytes_;
  const bool checkOwners_;
  HeapObserver* observer_ = nullptr;
  HeapLoan* loan_ = nullptr;
  std::vector<Section> sections_;
  FlatMap<Line, uint64_t> writers_;  // Masks of the cores whose open sections wrote each line.
};

}  // namespace sspsim::engine
