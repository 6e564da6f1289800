#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/page_set.h"
#include "engine/frontend/guest_memory.h"
#include "engine/os/memory/heap_watcher.h"
#include "engine/os/memory/kernel_tap.h"
#include "engine/os/memory/mapped_file.h"
#include "persist/flat_map.h"

namespace sspsim::engine {

class Thread;

// Owns a range of addresses whose pages come and go: it keeps their page table, and takes their
// faults. A kernel module claims the range with AddressSpace::mapPaged.
class Pager {
 public:
  virtual ~Pager() = default;
  // The start of the frame behind an address. Empty if the access must fault.
  virtual std::optional<Translation> translate(uint64_t address, unsigned needed) = 0;
  // It may suspend the thread. Returns nothing once the access is worth another try, or else the
  // reason why it is refused.
  virtual std::optional<std::string> fault(Thread& thread, uint64_t address, unsigned needed) = 0;
};

// The guest's page table. Any page can be mapped anywhere, more than once, with its own protection.
// Addresses and lengths are whole pages.
class AddressSpace : public GuestMemory {
 public:
  static constexpr uint64_t kTop = 0x7ffffffff000;

  // A range of pages that are mapped alike. Without a target, a pager or a shared view, each page
  // gets a frame of its own at its first use.
  struct Area {
    uint64_t end;
    unsigned protection;
    std::optional<GuestAddr> target{};
    Pager* pager = nullptr;
    FileView view{};
    bool neverWritable = false;
    // If set, its own frames are persistent memory. This takes the first fault, and calls provide.
    Pager* supplier = nullptr;
    bool populated = false;  // Each page has had its own entry from the start.
  };

  // The first `reservedBytes` of DRAM are for mapOnto; other frames come from the rest.
  AddressSpace(uint64_t dramBytes, uint64_t reservedBytes, uint64_t heapBytes);

  // By their first addresses.
  const std::map<uint64_t, Area>& areas() const { return areas_; }
  // Null if the address is not mapped.
  const std::pair<const uint64_t, Area>* areaAt(uint64_t address) const;

  void mapAnonymous(uint64_t start, uint64_t bytes, unsigned protection, Pager* supplier = nullptr);
  // Says which file a mapped range shows. The frames that it has, or is mapped onto, stay.
  void showFile(uint64_t start, uint64_t bytes, const FileView& view);
  void mapOnto(uint64_t start, uint64_t bytes, unsigned protection, GuestAddr target);
  // The pager must outlive the mapping, and mark its own frames stale.
  void mapPaged(uint64_t start, uint64_t bytes, Pager& pager);
  bool anyPaged(uint64_t start, uint64_t bytes) const;
  // Null unless a pager owns the address, or supplies its frame.
  Pager* pagerAt(uint64_t address) const;
  // Moves mappings, with their frames, in place of what is at `to`. The ranges do not overlap.
  // The caller marks them stale, if the guest may have used them.
  void move(uint64_t from, uint64_t to, uint64_t bytes);
  // Continues the mapping that ends at `end` over a free range.
  void extend(uint64_t end, uint64_t bytes);
  void unmap(uint64_t start, uint64_t bytes);
  // False if part of the range is not mapped. Without `inUse`, no TLB can have its pages.
  bool protect(uint64_t start, uint64_t bytes, unsigned protection, bool inUse = true);
  // No part of this mapped range may be made writable, for as long as it is mapped.
  void forbidWrites(uint64_t start, uint64_t bytes);
  bool forbidsWrites(uint64_t start, uint64_t bytes) const;
  // Gives each page of a mapped range its own entry: it never faults, and is in no superpage.
  void populate(uint64_t start, uint64_t bytes);
  // Pages lose their own frames, and so read as zero or as their file again.
  void release(uint64_t start, uint64_t bytes);
  // After a file has shrunk. Returns whether any mapping reaches past its file's end.
  bool releasePastEnds();
  // The highest gap of this size below `limit`.
  std::optional<uint64_t> findGap(uint64_t bytes, uint64_t limit) const;
  bool isFree(uint64_t start, uint64_t bytes) const;
  bool isAllMapped(uint64_t start, uint64_t bytes) const;
  // The mapping allows the access, but its file ends before the page.
  bool isPastEnd(uint64_t address, unsigned needed) const;

  std::optional<Translation> translate(uint64_t address, unsigned needed) override;
  // From now on, and while `timed` says so, the first use of a page or a superpage faults.
  void faultOnFirstUse(std::function<bool()> timed) { timed_ = std::move(timed); }
  void useSuperpages() { superpages_ = true; }
  // The kernel's own translation, which brings such a page in.
  std::optional<Translation> translateNow(uint64_t address, unsigned needed);
  // Whether the access is allowed, but would fault for being the page's first.
  bool awaitsFirstUse(uint64_t address, unsigned needed) const;
  // The heap pages that some mapping has reached by an entry of 4 KiB.
  const PageSet& smallHeapPages() const { return smallHeap_; }
  // For a supplier. False if the page no longer needs the frame.
  bool provide(uint64_t address, GuestAddr frame);
  // Is told of each page that gets a supplier's frame, or moves with one.
  void onSupplied(std::function<void(uint64_t page, GuestAddr frame)> tell) {
    supplied_ = std::move(tell);
  }
  // Where an address leads if that is fixed. Unlike translate, it changes nothing.
  std::optional<GuestAddr> targetOf(uint64_t address) const;
  // As targetOf, but empty unless that is persistent memory.
  std::optional<GuestAddr> persistentTargetOf(uint64_t address) const;
  // Where a page with a frame of its own is. It changes nothing.
  std::optional<GuestAddr> backed(uint64_t address) const;
  // With `writably`, only mappings that are writable or may become so count.
  bool mapsOnto(GuestAddr target, uint64_t bytes, bool writably = false) const;

  // Before the first thread is made.
  void watch(HeapWatcher& watcher) { watcher_ = &watcher; }
  HeapWatcher* watcher() const { return watcher_; }
  void setTap(KernelTap* tap) { tap_ = tap; }
  KernelTap* tap() const { return tap_; }
  // As bytes(), for the kernel to read or overwrite a range.
  const uint8_t* toRead(GuestAddr start, uint64_t size) const {
    willRead(start, size);
    if (watcher_ != nullptr && inHeap(start)) watcher_->reading(start, size);
    return bytes(start);
  }
  uint8_t* toReplace(GuestAddr start, uint64_t size) const {
    if (watcher_ != nullptr && inHeap(start)) watcher_->replacing(start, size, false);
    return bytes(start);
  }
  // These two tell only the tap.
  void willRead(GuestAddr start, uint64_t size) const {
    if (tap_ != nullptr) tap_->reading(start, size);
  }
  void wrote(GuestAddr start, uint64_t size) const {
    if (tap_ != nullptr) tap_->wrote(start, size);
  }

  uint64_t residentPages() const { return frames_.size() + borrowed_.size(); }
  uint64_t mostResidentPages() const { return std::max(mostResident_, residentPages()); }
  // Those that the guest has reached.
  const PageSet& touchedHeapPages() const { return touchedHeap_; }
  // The same, and those of DRAM.
  template <typename Visit>
  void forEachTouched(Visit visit) const {
    touchedDram_.forEach([&](uint64_t page) { visit(GuestAddr{page * kPageBytes}); });
    touchedHeap_.forEach(
        [&](uint64_t page) { visit(GuestAddr{kPersistentBase + page * kPageBytes}); });
  }
  // The kernel has written this heap page, or an image holds it.
  void touch(GuestAddr address);
  void markLoaded(Page page) { loaded_.insert(raw(page)); }
  void forgetLoaded() { loaded_ = {}; }
  // Whether this heap page is sure to be all zeros, in the caches and NVRAM too.
  bool blank(GuestAddr address) const;
  // The heap page from which all are blank.
  uint64_t endOfUse() const;
  // What has lost a mapping or a permission since this was last asked, and may be in a TLB.
  std::vector<GuestAddr> takeStale() { return std::exchange(stale_, {}); }
  void markStale(GuestAddr frame) { stale_.push_back(frame); }
  void markStale(uint64_t start, uint64_t bytes);
  // The frames that have lost their page. They keep their bytes while a TLB may reach them.
  std::vector<GuestAddr> takeReleased() { return std::exchange(released_, {}); }
  void recycle(const std::vector<GuestAddr>& frames);
  // For one that no page has any more, but a TLB may.
  void retire(GuestAddr frame) { released_.push_back(frame); }
  // Those of persistent memory that have been recycled, with their old bytes.
  std::vector<GuestAddr>& sparePersistentFrames() { return sparePersistent_; }
  // A zeroed DRAM frame, which is the caller's until it is recycled.
  GuestAddr takeFrame() { return GuestAddr{newFrame() * kPageBytes}; }
  // No frame from this number on has been given out.
  uint64_t framesInUse() const { return nextFrame_; }
  uint64_t freeDramBytes() const { return (framesEnd_ - nextFrame_ + spare_.size()) * kPageBytes; }
  // No frame is given out from this address on.
  void limitFrames(uint64_t end) { framesEnd_ = end / kPageBytes; }

 private:
  using Frames = std::map<uint64_t, GuestAddr>;  // By virtual address.

  template <typename Test>
  bool anyArea(uint64_t start, uint64_t bytes, Test test) const;
  // Calls visit(start, area) for each area of the range, once none crosses its ends.
  template <typename Visit>
  void forEachArea(uint64_t start, uint64_t bytes, Visit visit);

  void splitAt(uint64_t address);
  void noteStale(uint64_t start, const Area& area);
  std::optional<GuestAddr> frameOf(uint64_t page, uint64_t start, const Area& area);
  std::optional<Translation> lookUp(uint64_t address, unsigned needed);
  uint64_t newFrame();

  HeapWatcher* watcher_ = nullptr;
  KernelTap* tap_ = nullptr;
  std::function<void(uint64_t, GuestAddr)> supplied_;
  Frames frames_, borrowed_;  // The pages' own, and those of shared files.
  std::function<bool()> timed_;
  bool superpages_ = false;
  PageSet touchedDram_, touchedHeap_, loaded_, smallHeap_;
  uint64_t nextFrame_, framesEnd_, mostResident_ = 0;
  std::vector<uint64_t> spare_;
  std::vector<GuestAddr> stale_, released_, sparePersistent_;
  std::map<uint64_t, Area> areas_;  // Last, since a file retires its frames as it is destroyed.
};

}  // namespace sspsim::engine
