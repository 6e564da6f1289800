#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/frontend/guest_memory.h"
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

  // The first `codeBytes` of DRAM are for mapOnto; anonymous pages come from the rest.
  AddressSpace(uint64_t dramBytes, uint64_t codeBytes, uint64_t heapBytes);

  void mapAnonymous(uint64_t start, uint64_t bytes, unsigned protection);
  void mapOnto(uint64_t start, uint64_t bytes, unsigned protection, GuestAddr target);
  // The pager must outlive the mapping, and mark its own frames stale.
  void mapPaged(uint64_t start, uint64_t bytes, Pager& pager);
  bool anyPaged(uint64_t start, uint64_t bytes) const;
  // Null unless a pager owns the address.
  Pager* pagerAt(uint64_t address) const;
  // Maps anonymous pages in place of what is at `to`, and unmaps them here.
  void move(uint64_t from, uint64_t to, uint64_t bytes, unsigned protection);
  void unmap(uint64_t start, uint64_t bytes);
  // False if part of the range is not mapped.
  bool protect(uint64_t start, uint64_t bytes, unsigned protection);
  // No part of this mapped range may be made writable, for as long as it is mapped.
  void forbidWrites(uint64_t start, uint64_t bytes);
  bool forbidsWrites(uint64_t start, uint64_t bytes) const;
  // Anonymous pages read as zero again.
  void release(uint64_t start, uint64_t bytes);
  // The highest gap of this size below `limit`.
  std::optional<uint64_t> findGap(uint64_t bytes, uint64_t limit) const;
  bool isFree(uint64_t start, uint64_t bytes) const;

  // Gives an anonymous page its frame on first use.
  std::optional<Translation> translate(uint64_t address, unsigned needed) override;
  std::optional<GuestAddr> targetOf(uint64_t address) const;
  // As targetOf, but empty unless that is persistent memory.
  std::optional<GuestAddr> persistentTargetOf(uint64_t address) const;
  // Where an anonymous page that has been used is. It changes nothing.
  std::optional<GuestAddr> backed(uint64_t address) const;
  // With `writably`, only mappings that are writable or may become so count.
  bool mapsOnto(GuestAddr target, uint64_t bytes, bool writably = false) const;

  // In order, each heap page that the guest has reached.
  std::vector<Page> touchedHeapPages() const;
  // The kernel has written this heap page, or an image holds it.
  void touch(GuestAddr address);
  void markLoaded(Page page) { loaded_[page] = true; }
  // Whether this heap page is sure to be all zeros, in the caches and NVRAM too.
  bool blank(GuestAddr address) const;
  // The heap page from which all are blank.
  uint64_t endOfUse() const;
  // What has lost a mapping or a permission since this was last asked, and may be in a TLB.
  std::vector<GuestAddr> takeStale() { return std::exchange(stale_, {}); }
  void markStale(GuestAddr frame) { stale_.push_back(frame); }
  // The DRAM frames that have lost their page. They keep their bytes while a TLB may reach them.
  std::vector<GuestAddr> takeReleased() { return std::exchange(released_, {}); }
  void recycle(const std::vector<GuestAddr>& frames);
  // A zeroed DRAM frame, which is the caller's until it is recycled.
  GuestAddr takeFrame() { return GuestAddr{newFrame() * kPageBytes}; }
  // No frame is given out from this address on.
  void limitFrames(uint64_t end) { framesEnd_ = end / kPageBytes; }

 private:
  struct Area {
    uint64_t end;
    unsigned protection;
    std::optional<GuestAddr> target;
    bool neverWritable = false;
    Pager* pager = nullptr;
  };

  template <typename Test>
  bool anyArea(uint64_t start, uint64_t bytes, Test test) const;

  // Null if the address is not mapped.
  const std::pair<const uint64_t, Area>* areaAt(uint64_t address) const;
  void splitAt(uint64_t address);
  void noteStale(uint64_t start, const Area& area);
  uint64_t newFrame();

  std::map<uint64_t, Area> areas_;
  std::map<uint64_t, uint64_t> frames_;    // Of anonymous pages, by virtual address.
  FlatMap<GuestAddr, uint64_t> virtuals_;  // By page.
  uint64_t nextFrame_, framesEnd_;
  std::vector<uint64_t> spare_;
  std::vector<GuestAddr> stale_, released_;
  FlatMap<Page, bool> loaded_;
};

}  // namespace sspsim::engine
