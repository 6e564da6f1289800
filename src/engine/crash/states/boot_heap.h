#pragma once

#include <vector>

#include "engine/os/memory/address_space.h"
#include "persist/line_store.h"

namespace sspsim::engine {

// The heap of a guest that has yet to look at it, and so can still be given any contents.
class BootHeap {
 public:
  explicit BootHeap(AddressSpace& space) : space_(space) {}

  const LineData& read(Line line) const { return bytes(line); }
  LineData& at(Line line) {
    if (space_.blank(addressOf(line))) {
      space_.markLoaded(pageOf(line));
      pages_.push_back(pageOf(line));
      ++layout_;
    }
    return bytes(line);
  }
  // Shows a frame where an earlier run's allocator had it, unless this guest has its own memory
  // there.
  void show(uint64_t page, GuestAddr frame) {
    if (!space_.isFree(page, kPageBytes) && !space_.persistentTargetOf(page)) return;
    space_.mapOnto(page, kPageBytes, PROT_READ | PROT_WRITE, frame);
    ++layout_;
  }
  // It grows when a page moves, or stops being blank. The kernel skips blank ones without a read.
  uint64_t layout() const { return layout_; }

  void load(const LineStore& heap) {
    for (const Page page : std::exchange(pages_, {})) {
      std::fill_n(&bytes(lineOf(page, 0)), kPageLines, LineData{});
    }
    space_.forgetLoaded();
    heap.forEachPage([this](uint64_t number, const LineStore::PageData& data) {
      std::copy(data.begin(), data.end(), &at(lineOf(Page{number}, 0)));
    });
  }
  LineStore copy() const {
    LineStore heap;
    for (const Page page : pages_) {
      std::copy_n(&bytes(lineOf(page, 0)), kPageLines, heap.page(raw(page)).begin());
    }
    return heap;
  }

 private:
  static GuestAddr addressOf(Line line) {
    return GuestAddr{kPersistentBase + raw(line) * kLineBytes};
  }
  LineData& bytes(Line line) const {
    return *reinterpret_cast<LineData*>(space_.bytes(addressOf(line)));
  }

  AddressSpace& space_;
  std::vector<Page> pages_;
  uint64_t layout_ = 0;
};

}  // namespace sspsim::engine
