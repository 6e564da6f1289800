#include "engine/os/memory/address_space.h"

#include <ssp_abi.h>

#include <algorithm>

namespace sspsim::engine {

AddressSpace::AddressSpace(uint64_t dramBytes, uint64_t codeBytes, uint64_t heapBytes)
    : GuestMemory(dramBytes, heapBytes),
      nextFrame_(codeBytes / kPageBytes),
      framesEnd_(dramBytes / kPageBytes) {}

const std::pair<const uint64_t, AddressSpace::Area>* AddressSpace::areaAt(uint64_t address) const {
  auto found = areas_.upper_bound(address);
  return found != areas_.begin() && address < (--found)->second.end ? &*found : nullptr;
}

void AddressSpace::splitAt(uint64_t address) {
  auto area = areas_.lower_bound(address);
  if (area == areas_.begin() || (--area)->second.end <= address) return;
  Area upper = area->second;
  if (upper.target) upper.target = *upper.target + (address - area->first);
  area->second.end = address;
  areas_[address] = upper;
}

void AddressSpace::noteStale(uint64_t start, const Area& area) {
  if (area.target && (area.end - start) / kPageBytes > virtuals_.size()) {
    virtuals_.forEach([&, first = raw(*area.target)](GuestAddr page, uint64_t /*virtual*/) {
      if (raw(page) - first < area.end - start) stale_.push_back(page);
    });
    return;
  }
  if (area.target) {
    for (uint64_t offset = 0; offset < area.end - start; offset += kPageBytes) {
      if (virtuals_.find(*area.target + offset) != nullptr) stale_.push_back(*area.target + offset);
    }
    return;
  }
  for (auto page = frames_.lower_bound(start); page != frames_.end() && page->first < area.end;
       ++page) {
    stale_.push_back(GuestAddr{page->second * kPageBytes});
  }
}

void AddressSpace::mapAnonymous(uint64_t start, uint64_t bytes, unsigned protection) {
  unmap(start, bytes);
  areas_[start] = {start + bytes, protection, std::nullopt};
}

void AddressSpace::mapOnto(uint64_t start, uint64_t bytes, unsigned protection, GuestAddr target) {
  unmap(start, bytes);
  areas_[start] = {start + bytes, protection, target};
}

void AddressSpace::mapPaged(uint64_t start, uint64_t bytes, Pager& pager) {
  unmap(start, bytes);
  areas_[start] = {start + bytes, PROT_READ | PROT_WRITE, std::nullopt, false, &pager};
}

void AddressSpace::unmap(uint64_t start, uint64_t bytes) {
  splitAt(start);
  splitAt(start + bytes);
  for (auto area = areas_.lower_bound(start); area != areas_.end() && area->first < start + bytes;
       area = areas_.erase(area)) {
    if (area->second.target) noteStale(area->first, area->second);
  }
  release(start, bytes);
}

void AddressSpace::release(uint64_t start, uint64_t bytes) {
  for (auto page = frames_.lower_bound(start); page != frames_.end() && page->first < start + bytes;
       page = frames_.erase(page)) {
    released_.push_back(GuestAddr{page->second * kPageBytes});
    stale_.push_back(released_.back());
  }
}

void AddressSpace::recycle(const std::vector<GuestAddr>& frames) {
  for (const GuestAddr frame : frames) {
    std::memset(bytes(frame), 0, kPageBytes);
    spare_.push_back(raw(frame) / kPageBytes);
  }
}

void AddressSpace::move(uint64_t from, uint64_t to, uint64_t bytes, unsigned protection) {
  const auto first = frames_.lower_bound(from), last = frames_.lower_bound(from + bytes);
  const std::vector<std::pair<uint64_t, uint64_t>> moved(first, last);
  frames_.erase(first, last);
  unmap(from, bytes);
  mapAnonymous(to, bytes, protection);
  for (const auto& [page, frame] : moved) frames_[to + (page - from)] = frame;
}

bool AddressSpace::protect(uint64_t start, uint64_t bytes, unsigned protection) {
  splitAt(start);
  splitAt(start + bytes);
  for (uint64_t at = start; at < start + bytes;) {
    const auto area = areas_.find(at);
    if (area == areas_.end()) return false;
    if ((area->second.protection & ~protection) != 0) noteStale(at, area->second);
    area->second.protection = protection;
    at = area->second.end;
  }
  return true;
}

void AddressSpace::forbidWrites(uint64_t start, uint64_t bytes) {
  splitAt(start);
  splitAt(start + bytes);
  std::for_each(areas_.lower_bound(start), areas_.lower_bound(start + bytes),
                [](auto& area) { area.second.neverWritable = true; });
}

template <typename Test>
bool AddressSpace::anyArea(uint64_t start, uint64_t bytes, Test test) const {
  for (auto area = std::make_reverse_iterator(areas_.lower_bound(start + bytes));
       area != areas_.rend() && area->second.end > start; ++area) {
    if (test(area->second)) return true;
  }
  return false;
}

bool AddressSpace::forbidsWrites(uint64_t start, uint64_t bytes) const {
  return anyArea(start, bytes, [](const Area& area) { return area.neverWritable; });
}

bool AddressSpace::anyPaged(uint64_t start, uint64_t bytes) const {
  return anyArea(start, bytes, [](const Area& area) { return area.pager != nullptr; });
}

std::optional<uint64_t> AddressSpace::findGap(uint64_t bytes, uint64_t limit) const {
  for (auto area = std::make_reverse_iterator(areas_.lower_bound(limit)); area != areas_.rend();
       ++area) {
    if (limit > area->second.end && limit - area->second.end >= bytes) return limit - bytes;
    limit = area->first;
  }
  return std::nullopt;
}

bool AddressSpace::isFree(uint64_t start, uint64_t bytes) const {
  const auto above = areas_.lower_bound(start + bytes);
  return above == areas_.begin() || std::prev(above)->second.end <= start;
}

uint64_t AddressSpace::newFrame() {
  if (spare_.empty()) {
    if (nextFrame_ >= framesEnd_) {
      throw GuestError("the guest has used up the simulated DRAM: raise dram.size");
    }
    return nextFrame_++;
  }
  const uint64_t frame = spare_.back();
  spare_.pop_back();
  return frame;
}

std::optional<Translation> AddressSpace::translate(uint64_t address, unsigned needed) {
  const auto* found = areaAt(address);
  if (found == nullptr || (found->second.protection & needed) != needed) return std::nullopt;
  const auto& [start, area] = *found;

  const uint64_t page = address / kPageBytes * kPageBytes;
  GuestAddr target{};
  unsigned protection = area.protection;
  if (area.pager != nullptr) {
    const std::optional<Translation> paged = area.pager->translate(address, needed);
    if (!paged) return std::nullopt;
    target = paged->address;
    protection = paged->protection;
  } else if (area.target) {
    target = *area.target + (page - start);
  } else {
    auto frame = frames_.find(page);
    if (frame == frames_.end()) frame = frames_.emplace(page, newFrame()).first;
    target = GuestAddr{frame->second * kPageBytes};
  }
  virtuals_[target] = page;
  return Translation{target + (address - page), protection};
}

std::optional<GuestAddr> AddressSpace::backed(uint64_t address) const {
  const auto frame = frames_.find(address / kPageBytes * kPageBytes);
  if (frame == frames_.end()) return std::nullopt;
  return GuestAddr{frame->second * kPageBytes + address % kPageBytes};
}

std::optional<GuestAddr> AddressSpace::targetOf(uint64_t address) const {
  const auto* found = areaAt(address);
  if (found == nullptr || !found->second.target) return std::nullopt;
  return *found->second.target + (address - found->first);
}

std::optional<GuestAddr> AddressSpace::persistentTargetOf(uint64_t address) const {
  const std::optional<GuestAddr> target = targetOf(address);
  return target && inHeap(*target) ? target : std::nullopt;
}

Pager* AddressSpace::pagerAt(uint64_t address) const {
  const auto* found = areaAt(address);
  return found != nullptr ? found->second.pager : nullptr;
}

bool AddressSpace::mapsOnto(GuestAddr target, uint64_t bytes, bool writably) const {
  return std::any_of(areas_.begin(), areas_.end(), [&](const auto& entry) {
    const auto& [start, area] = entry;
    return area.target && !(writably && area.neverWritable) && *area.target < target + bytes &&
           target < *area.target + (area.end - start);
  });
}

void AddressSpace::touch(GuestAddr address) {
  const GuestAddr page{raw(address) / kPageBytes * kPageBytes};
  if (virtuals_.find(page) == nullptr) virtuals_[page] = SSP_HEAP_BASE + heapOffset(page);
}

bool AddressSpace::blank(GuestAddr address) const {
  return virtuals_.find(GuestAddr{raw(address) / kPageBytes * kPageBytes}) == nullptr &&
         loaded_.find(pageOf(heapLine(address))) == nullptr;
}

uint64_t AddressSpace::endOfUse() const {
  uint64_t end = 0;
  for (const Page page : touchedHeapPages()) end = raw(page) + 1;
  loaded_.forEach([&](Page page, bool /*unused*/) { end = std::max(end, raw(page) + 1); });
  return end;
}

std::vector<Page> AddressSpace::touchedHeapPages() const {
  std::vector<Page> pages;
  virtuals_.forEach([&](GuestAddr address, uint64_t /*page*/) {
    if (inHeap(address)) pages.push_back(pageOf(heapLine(address)));
  });
  std::sort(pages.begin(), pages.end());
  return pages;
}

}  // namespace sspsim::engine
