#pragma once

#include <algorithm>
#include <memory>
#include <string>

#include "persist/errors.h"
#include "persist/line_store.h"
#include "persist/parameters.h"
#include "persist/types.h"

namespace sspsim {

// NVRAM holds the heap's frames, then its page table, then the design's own area, whose unused end
// is the overflow log's. All zeros is a formatted, empty device: a page whose entry is zero lives
// in the frame of the same number.
struct Layout {
  explicit Layout(const Settings& settings)
      : heapPages(settings[kNvramSize] / kPageBytes / 4 * 3),
        pageTable{heapPages * kPageBytes},
        designArea{raw(pageTable) + roundUp(heapPages * kWordBytes, kPageBytes)},
        end{settings[kNvramSize]},
        cores(settings[kCores]),
        use_(settings.use_) {}

  uint64_t heapBytes() const { return heapPages * kPageBytes; }
  NvAddr entryOf(Page page) const { return pageTable + raw(page) * kWordBytes; }
  bool inPageTable(NvAddr address) const { return address >= pageTable && address < designArea; }

  static uint64_t encodeEntry(Frame frame) { return raw(frame) << 1 | 1; }
  static Frame decodeEntry(Page page, uint64_t entry) {
    return Frame{entry != 0 ? entry >> 1 : raw(page)};
  }

  // Visits each page that has an entry, with its frame.
  template <typename Visit>
  void forEachEntry(const LineStore& nvram, Visit visit) const {
    constexpr uint64_t kPerPage = kPageBytes / kWordBytes;
    for (uint64_t first = 0; first < heapPages; first += kPerPage) {
      const LineStore::PageData* data = nvram.find(raw(frameOf(entryOf(Page{first}))));
      for (uint64_t i = 0; data != nullptr && i < kPerPage; ++i) {
        const uint64_t entry = (*data)[i / kLineWords][i % kLineWords];
        if (entry != 0) visit(Page{first + i}, decodeEntry(Page{first + i}, entry));
      }
    }
  }

  // A design says here how much of its area it takes.
  void requireRoom(NvAddr designEnd, const std::string& toLower) const {
    use_->nvramTaken = std::max(use_->nvramTaken, raw(designEnd));
    if (designEnd <= end) return;
    throw BadInput("the design needs " + std::to_string((raw(designEnd) - raw(designArea)) / kMiB) +
                   " MiB of NVRAM beside the heap, and has " +
                   std::to_string((raw(end) - raw(designArea)) / kMiB) +
                   " MiB: raise nvram.size or lower " + toLower);
  }

  // Where one core's log of `bytes` starts. The odd gap keeps the cores' logs in different banks.
  static NvAddr logOf(NvAddr first, CoreId core, uint64_t bytes) {
    return first + core * (roundUp(bytes, 64 * kKiB) + 6 * kKiB);
  }

  uint64_t heapPages;
  NvAddr pageTable, designArea, end;
  unsigned cores;

 private:
  std::shared_ptr<Settings::Use> use_;
};

}  // namespace sspsim
