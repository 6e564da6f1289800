#include "engine/os/memory/address_space.h"

#include <algorithm>

namespace sspsim::engine {
namespace {

using Area = AddressSpace::Area;

// The part of an area that begins so far into it.
Area tailOf(Area area, uint64_t distance) {
  if (area.target) area.target = *area.target + distance;
  area.view.offset += distance;
  return area;
}

bool endsBefore(const FileView& view, uint64_t distance) {
  return view.file != nullptr && view.offset + distance >= view.file->size();
}

// The file system is taken to have aligned what is large enough, as one that is set up for DAX
// does.
bool suitsSuperpages(uint64_t start, const Area& area) {
  return area.target && inHeap(*area.target) && !area.populated &&
         area.end - start >= uint64_t{kSuperpagePages} * kPageBytes;
}

template <typename Frames, typename Visit>
void forEachFrame(Frames& frames, uint64_t start, uint64_t end, Visit visit) {
  std::for_each(frames.lower_bound(start), frames.lower_bound(end),
                [&](const auto& entry) { visit(entry.first, entry.second); });
}

template <typename Map>
void eraseRange(Map& map, uint64_t start, uint64_t end) {
  map.erase(map.lower_bound(start), map.lower_bound(end));
}

}  // namespace

AddressSpace::AddressSpace(uint64_t dramBytes, uint64_t reservedBytes, uint64_t heapBytes)
    : GuestMemory(dramBytes, heapBytes),
      nextFrame_(reservedBytes / kPageBytes),
      framesEnd_(dramBytes / kPageBytes) {}

const std::pair<const uint64_t, AddressSpace::Area>* AddressSpace::areaAt(uint64_t address) const {
  auto found = areas_.upper_bound(address);
  return found != areas_.begin() && address < (--found)->second.end ? &*found : nullptr;
}

void AddressSpace::splitAt(uint64_t address) {
  auto area = areas_.lower_bound(address);
  if (area == areas_.begin() || (--area)->second.end <= address) return;
  areas_[address] = tailOf(area->second, address - area->first);
  area->second.end = address;
}

template <typename Visit>
void AddressSpace::forEachArea(uint64_t start, uint64_t bytes, Visit visit) {
  splitAt(start);
  splitAt(start + bytes);
  for (auto area = areas_.lower_bound(start); area != areas_.end() && area->first < start + bytes;
       ++area) {
    if ((area->second.protection & PROT_EXEC) != 0) noteCodeChange();
    visit(area->first, area->second);
  }
}

void AddressSpace::noteStale(uint64_t start, const Area& area) {
  if (!area.target) {
    forEachFrame(area.view.shared ? borrowed_ : frames_, start, area.end,
                 [&](uint64_t /*page*/, GuestAddr frame) { stale_.push_back(frame); });
  } else if (!inDoorbell(*area.target)) {
    const uint64_t base = inHeap(*area.target) ? kPersistentBase : 0;
    const uint64_t first = (raw(*area.target) - base) / kPageBytes;
    (base != 0 ? touchedHeap_ : touchedDram_)
        .forEach([&](uint64_t page) { stale_.push_back(GuestAddr{base + page * kPageBytes}); },
                 first, first + (area.end - start) / kPageBytes);
  }
}

void AddressSpace::markStale(uint64_t start, uint64_t bytes) {
  forEachArea(start, bytes, [&](uint64_t first, const Area& area) { noteStale(first, area); });
}

void AddressSpace::mapAnonymous(uint64_t start, uint64_t bytes, unsigned protection,
                                Pager* supplier) {
  unmap(start, bytes);
  // It joins its like on either side, so that findGap has few areas to pass.
  const auto joins = [&](const Area& area) {
    return area.protection == protection && area.supplier == supplier && !area.target &&
           area.pager == nullptr && area.view.file == nullptr;
  };
  uint64_t end = start + bytes;
  if (const auto above = areas_.find(end); above != areas_.end() && joins(above->second)) {
    end = above->second.end;
    areas_.erase(above);
  }
  if (const auto* below = areaAt(start - 1); below != nullptr && joins(below->second)) {
    start = below->first;
  }
  (areas_[start] = {end, protection}).supplier = supplier;
}

void AddressSpace::showFile(uint64_t start, uint64_t bytes, const FileView& view) {
  forEachArea(start, bytes, [&](uint64_t first, Area& area) {
    area.view = {view.file, view.offset + (first - start), view.shared};
  });
}

void AddressSpace::mapOnto(uint64_t start, uint64_t bytes, unsigned protection, GuestAddr target) {
  unmap(start, bytes);
  areas_[start] = {start + bytes, protection, target};
}

void AddressSpace::mapPaged(uint64_t start, uint64_t bytes, Pager& pager) {
  unmap(start, bytes);
  areas_[start] = {start + bytes, PROT_READ | PROT_WRITE, std::nullopt, &pager};
}

void AddressSpace::unmap(uint64_t start, uint64_t bytes) {
  mostResident_ = mostResidentPages();
  forEachArea(start, bytes, [&](uint64_t first, const Area& area) {
    if (area.target || area.view.shared) noteStale(first, area);
  });
  eraseRange(areas_, start, start + bytes);
  eraseRange(borrowed_, start, start + bytes);
  release(start, bytes);
}

void AddressSpace::release(uint64_t start, uint64_t bytes) {
  mostResident_ = mostResidentPages();
  if (anyArea(start, bytes, [](const Area& area) { return (area.protection & PROT_EXEC) != 0; })) {
    noteCodeChange();
  }
  forEachFrame(frames_, start, start + bytes, [&](uint64_t /*page*/, GuestAddr frame) {
    released_.push_back(frame);
    stale_.push_back(frame);
  });
  eraseRange(frames_, start, start + bytes);
}

bool AddressSpace::releasePastEnds() {
  bool any = false;
  for (const auto& [start, area] : areas_) {
    if (!endsBefore(area.view, area.end - start - kPageBytes)) continue;
    const uint64_t size = roundUp(area.view.file->size(), kPageBytes);
    const uint64_t kept = size - std::min(size, area.view.offset);
    if (area.view.shared) noteStale(start + kept, tailOf(area, kept));
    release(start + kept, area.end - start - kept);
    any = true;
  }
  return any;
}

void AddressSpace::recycle(const std::vector<GuestAddr>& frames) {
  for (const GuestAddr frame : frames) {
    if (inHeap(frame)) {
      sparePersistent_.push_back(frame);
      continue;
    }
    std::memset(bytes(frame), 0, kPageBytes);
    spare_.push_back(raw(frame) / kPageBytes);
  }
}

void AddressSpace::move(uint64_t from, uint64_t to, uint64_t bytes) {
  unmap(to, bytes);
  std::map<uint64_t, Area> moved;
  forEachArea(from, bytes, [&](uint64_t first, const Area& area) {
    (moved[first + (to - from)] = area).end += to - from;
  });
  eraseRange(areas_, from, from + bytes);
  areas_.merge(moved);
  for (Frames* frames : {&frames_, &borrowed_}) {
    Frames shifted;
    forEachFrame(*frames, from, from + bytes,
                 [&](uint64_t page, GuestAddr frame) { shifted[page + (to - from)] = frame; });
    eraseRange(*frames, from, from + bytes);
    frames->merge(shifted);
  }
  forEachFrame(frames_, to, to + bytes, [this](uint64_t page, GuestAddr frame) {
    if (inHeap(frame) && supplied_) supplied_(page, frame);
  });
}

void AddressSpace::extend(uint64_t end, uint64_t bytes) {
  const auto& [start, last] = *areaAt(end - 1);
  Area& added = areas_[end] = tailOf(last, end - start);
  added.end = end + bytes;
  added.target.reset();
}

bool AddressSpace::protect(uint64_t start, uint64_t bytes, unsigned protection, bool inUse) {
  uint64_t reached = start;
  forEachArea(start, bytes, [&](uint64_t first, Area& area) {
    if (first != reached) return;
    if (inUse && (area.protection & ~protection) != 0) noteStale(first, area);
    area.protection = protection;
    reached = area.end;
  });
  return reached == start + bytes;
}

void AddressSpace::forbidWrites(uint64_t start, uint64_t bytes) {
  forEachArea(start, bytes, [](uint64_t /*first*/, Area& area) { area.neverWritable = true; });
}

void AddressSpace::populate(uint64_t start, uint64_t bytes) {
  forEachArea(start, bytes, [](uint64_t /*first*/, Area& area) { area.populated = true; });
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

bool AddressSpace::isAllMapped(uint64_t start, uint64_t bytes) const {
  for (uint64_t at = start; at < start + bytes;) {
    const auto* found = areaAt(at);
    if (found == nullptr) return false;
    at = found->second.end;
  }
  return true;
}

bool AddressSpace::isPastEnd(uint64_t address, unsigned needed) const {
  const auto* found = areaAt(address);
  return found != nullptr && (found->second.protection & needed) == needed &&
         endsBefore(found->second.view, address / kPageBytes * kPageBytes - found->first);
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

std::optional<GuestAddr> AddressSpace::frameOf(uint64_t page, uint64_t start, const Area& area) {
  const FileView& view = area.view;
  if (endsBefore(view, page - start)) return std::nullopt;
  if (area.target) return *area.target + (page - start);
  if (view.shared) return borrowed_[page] = view.file->sharedFrame(view.offset + (page - start));
  if (const std::optional<GuestAddr> own = backed(page)) return own;
  if (area.supplier != nullptr) return std::nullopt;
  const GuestAddr frame = takeFrame();
  if (view.file != nullptr) {
    view.file->readPage(view.offset + (page - start), bytes(frame));
    wrote(frame, kPageBytes);
  }
  return frames_[page] = frame;
}

// A frame of persistent memory counts as mapped once anything has reached it.
bool AddressSpace::awaitsFirstUse(uint64_t address, unsigned needed) const {
  if (!timed_ || !timed_() || needed == PROT_EXEC) return false;
  const auto* found = areaAt(address);
  if (found == nullptr || (found->second.protection & needed) != needed) return false;
  const auto& [start, area] = *found;
  const uint64_t page = address / kPageBytes * kPageBytes;
  if (area.pager != nullptr || area.supplier != nullptr || area.populated ||
      endsBefore(area.view, page - start))
    return false;
  if (!area.target) return (area.view.shared ? borrowed_ : frames_).count(page) == 0;
  if (!inHeap(*area.target)) return false;  // The program's code, and the doorbell.
  const Page frame = pageOf(heapLine(*area.target + (page - start)));
  if (!superpages_ || !suitsSuperpages(start, area)) return !touchedHeap_.contains(raw(frame));
  return !touchedHeap_.any(raw(superpageOf(frame)), raw(superpageOf(frame)) + kSuperpagePages);
}

std::optional<Translation> AddressSpace::translate(uint64_t address, unsigned needed) {
  if (awaitsFirstUse(address, needed)) return std::nullopt;
  return translateNow(address, needed);
}

std::optional<Translation> AddressSpace::translateNow(uint64_t address, unsigned needed) {
  if (tap_ == nullptr || tap_->inCall()) return lookUp(address, needed);
  const auto pages = [this] {
    return touchedDram_.size() + touchedHeap_.size() + smallHeap_.size() + residentPages();
  };
  const uint64_t before = pages();
  tap_->enter(KernelTap::Call::kTranslate, address, needed);
  const std::optional<Translation> found = lookUp(address, needed);
  tap_->leave(found ? raw(found->address) << 4 | found->protection : 0,
              pages() != before || pagerAt(address) != nullptr);
  return found;
}

std::optional<Translation> AddressSpace::lookUp(uint64_t address, unsigned needed) {
  const auto* found = areaAt(address);
  if (found == nullptr || (found->second.protection & needed) != needed) return std::nullopt;
  const auto& [start, area] = *found;

  const uint64_t page = address / kPageBytes * kPageBytes;
  std::optional<Translation> result;
  if (area.pager != nullptr) {
    result = area.pager->translate(address, needed);
  } else if (const std::optional<GuestAddr> frame = frameOf(page, start, area)) {
    result = {*frame, area.protection, area.view.shared || inHeap(*frame)};
  }
  if (!result) return std::nullopt;
  touch(result->address);
  if (inHeap(result->address) && !suitsSuperpages(start, area)) {
    smallHeap_.insert(heapOffset(result->address) / kPageBytes);
  }
  result->address = result->address + (address - page);
  return result;
}

bool AddressSpace::provide(uint64_t address, GuestAddr frame) {
  const auto* found = areaAt(address);
  const uint64_t page = address / kPageBytes * kPageBytes;
  const bool provided =
      found != nullptr && found->second.supplier != nullptr && frames_.emplace(page, frame).second;
  if (provided && supplied_) supplied_(page, frame);
  return provided;
}

std::optional<GuestAddr> AddressSpace::backed(uint64_t address) const {
  const auto frame = frames_.find(address / kPageBytes * kPageBytes);
  if (frame == frames_.end()) return std::nullopt;
  return frame->second + address % kPageBytes;
}

std::optional<GuestAddr> AddressSpace::targetOf(uint64_t address) const {
  const auto* found = areaAt(address);
  if (found == nullptr) return std::nullopt;
  if (found->second.target) return *found->second.target + (address - found->first);
  const auto frame = borrowed_.find(address / kPageBytes * kPageBytes);
  if (frame == borrowed_.end()) return std::nullopt;
  return frame->second + address % kPageBytes;
}

std::optional<GuestAddr> AddressSpace::persistentTargetOf(uint64_t address) const {
  const std::optional<GuestAddr> target = targetOf(address);
  return target && inHeap(*target) ? target : std::nullopt;
}

Pager* AddressSpace::pagerAt(uint64_t address) const {
  const auto* found = areaAt(address);
  if (found == nullptr) return nullptr;
  return found->second.pager != nullptr ? found->second.pager : found->second.supplier;
}

bool AddressSpace::mapsOnto(GuestAddr target, uint64_t bytes, bool writably) const {
  return std::any_of(areas_.begin(), areas_.end(), [&](const auto& entry) {
    const auto& [start, area] = entry;
    return area.target && !(writably && area.neverWritable) && *area.target < target + bytes &&
           target < *area.target + (area.end - start);
  });
}

void AddressSpace::touch(GuestAddr address) {
  if (inDram(address)) touchedDram_.insert(raw(address) / kPageBytes);
  if (inHeap(address)) touchedHeap_.insert(heapOffset(address) / kPageBytes);
}

bool AddressSpace::blank(GuestAddr address) const {
  const uint64_t page = heapOffset(address) / kPageBytes;
  return !touchedHeap_.contains(page) && !loaded_.contains(page);
}

uint64_t AddressSpace::endOfUse() const { return std::max(touchedHeap_.end(), loaded_.end()); }

}  // namespace sspsim::engine
