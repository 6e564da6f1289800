#include "engine/sim/logical_heap.h"

#include <algorithm>

namespace sspsim::engine {

LogicalHeap::LogicalHeap(Machine& machine, AddressSpace& space, HeapView& view)
    : machine_(machine), space_(space), view_(view) {
  Hardware& hardware = machine.hardware();
  const LineStore& nvram = hardware.nvram().array();
  nvram.forEachPage([&](uint64_t number, const LineStore::PageData& /*data*/) {
    if (number < hardware.layout().heapPages) loaded_.push_back(Page{number});
  });
  hardware.layout().forEachEntry(nvram, [&](Page page, Frame) { loaded_.push_back(page); });
  for (const Page page : hardware.design().splitPages()) loaded_.push_back(page);
  for (const Page page : loaded_) {
    space.markLoaded(page);
    for (unsigned i = 0; i < kPageLines; ++i) {
      view.line(lineOf(page, i)) = machine.peek(lineOf(page, i));
    }
  }
}

std::vector<Page> LogicalHeap::pages() const {
  std::vector<Page> pages = space_.touchedHeapPages();
  pages.insert(pages.end(), loaded_.begin(), loaded_.end());
  std::sort(pages.begin(), pages.end());
  pages.erase(std::unique(pages.begin(), pages.end()), pages.end());
  return pages;
}

LineStore LogicalHeap::copy() const {
  LineStore store;
  for (const Page page : pages()) {
    for (unsigned i = 0; i < kPageLines; ++i) {
      const Line line = lineOf(page, i);
      if (view_.line(line) != LineData{}) store.at(raw(line) * kLineBytes) = view_.line(line);
    }
  }
  return store;
}

void LogicalHeap::checkAgainstNvram() const {
  const LineStore& nvram = machine_.hardware().nvram().array();
  for (const Page page : pages()) {
    for (unsigned i = 0; i < kPageLines; ++i) {
      const Line line = lineOf(page, i);
      if (nvram.read(raw(machine_.hardware().design().locate(line))) != view_.line(line)) {
        throw CheckFailed("at exit, NVRAM differs from the guest's heap at " + guestAddress(line));
      }
    }
  }
}

}  // namespace sspsim::engine
