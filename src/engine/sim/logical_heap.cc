#include "engine/sim/logical_heap.h"

namespace sspsim::engine {

LogicalHeap::LogicalHeap(Machine& machine, AddressSpace& space, HeapView& view,
                         const PageFile* clean, bool lends)
    : machine_(machine),
      space_(space),
      view_(view),
      loan_(machine.hardware(), space.bytes(GuestAddr{kPersistentBase}), lends) {
  view.lendThrough(loan_);
  Hardware& hardware = machine.hardware();
  const uint64_t heapPages = hardware.layout().heapPages;
  const LineStore& nvram = hardware.nvram().array();
  nvram.forEachPage([&](uint64_t number, const LineStore::PageData& /*data*/) {
    if (number < heapPages) loaded_.insert(number);
  });
  hardware.layout().forEachEntry(nvram, [&](Page page, Frame) { loaded_.insert(raw(page)); });
  for (const Page page : hardware.design().splitPages()) loaded_.insert(raw(page));
  if (clean != nullptr) clean->place(0, heapPages, space.bytes(GuestAddr{kPersistentBase}));
  loaded_.forEach([&](uint64_t number) {
    const Page page{number};
    space.markLoaded(page);
    if (clean != nullptr) return loan_.format(page, Frame{number});
    for (unsigned i = 0; i < kPageLines; ++i) {
      view.line(lineOf(page, i)) = machine.peek(lineOf(page, i));
    }
    loan_.offer(page);
  });
}

void LogicalHeap::format() {
  space_.touchedHeapPages().forEach([&](uint64_t page) { loan_.format(Page{page}, Frame{page}); });
  loan_.setWatching(true);
}

PageSet LogicalHeap::pages() const {
  PageSet pages = space_.touchedHeapPages();
  loaded_.forEach([&](uint64_t page) { pages.insert(page); });
  return pages;
}

LineStore LogicalHeap::contents() const {
  LineStore store;
  pages().forEach([&](uint64_t page) {
    store.borrow(page, reinterpret_cast<LineStore::PageData&>(view_.line(lineOf(Page{page}, 0))));
  });
  return store.view();
}

void LogicalHeap::checkAgainstNvram() const {
  const LineStore& nvram = machine_.hardware().nvram().array();
  pages().forEach([&](uint64_t page) {
    for (unsigned i = 0; i < kPageLines; ++i) {
      const Line line = lineOf(Page{page}, i);
      if (nvram.read(raw(machine_.hardware().design().locate(line))) != view_.line(line)) {
        throw CheckFailed("at exit, NVRAM differs from the guest's heap at " + guestAddress(line));
      }
    }
  });
}

}  // namespace sspsim::engine
