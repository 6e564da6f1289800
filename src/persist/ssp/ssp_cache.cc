#include "persist/ssp/ssp_cache.h"

#include <algorithm>

namespace sspsim::ssp {
namespace {

const Parameter kCacheLatency{"ssp.cache_latency",
                              Kind::kCycles,
                              27,
                              {0, 100000},
                              "An SSP cache access that hits the slice of L3."};
const Parameter kSliceEntries{"ssp.l3_entries",
                              Kind::kCount,
                              1024,
                              {2, 8192},
                              "SSP cache slots, of 32 B, that the slice of L3 holds."};
const Stat kAccesses{"ssp.cache_accesses", "accesses", "SSP cache accesses by fills and commits."};
const Stat kMisses{"ssp.cache_misses", "accesses",
                   "SSP cache accesses that went past the slice to DRAM."};

constexpr unsigned kLineSlots = 2;
constexpr uint32_t kNothing = ~uint32_t{0};

// Only time depends on it, so the largest tables may wrap round the controller's region.
uint64_t placeOf(uint64_t line) { return line * kLineBytes % kControllerDramBytes; }

}  // namespace

SspCache::SspCache(const Context& context, const Format& format)
    : context_(context),
      format_(format),
      latency_(context.settings[kCacheLatency]),
      slots_(format.slots),
      slice_(context.settings[kSliceEntries] / kLineSlots, kNothing) {
  // Slots do not record their page, so the page table says whose frame each one names.
  FlatMap<Frame, Page> moved;
  format.layout.forEachEntry(context.nvram.array(),
                             [&](Page page, Frame frame) { moved[frame] = page; });
  for (SlotId id = 0; id < format.slots; ++id) {
    const ShadowFrame image = format.readSlot(id, context.nvram.read(lineStart(format.slotAt(id))));
    Slot& slot = slots_[id];
    slot.id = id;
    slot.shadow = image.shadow;
    if (image.bitmap == 0) {
      if (id < format.usableSlots) free_.push_back(id);
      continue;
    }
    const Page* page = moved.find(image.home);
    slot.state = Slot::State::kActive;
    slot.page = page != nullptr ? *page : Page{raw(image.home)};
    slot.home = image.home;
    slot.current = slot.committed = slot.durable = image.bitmap;
    bound_[slot.page] = id;
  }
}

const Slot* SspCache::find(Page page) const {
  const SlotId* id = bound_.find(page);
  return id != nullptr ? &slots_[*id] : nullptr;
}

// The slot freed last is taken first: it is in the slice, and checkpoints have fewer to write.
Slot* SspCache::bind(Page page) {
  return free_.empty() ? nullptr : &bind(page, slots_[free_.front()]);
}

Slot& SspCache::bind(Page page, Slot& slot) {
  if (slot.id == free_.front()) {
    free_.pop_front();
  } else {
    free_.erase(std::find(free_.begin(), free_.end(), slot.id));
  }
  slot.state = Slot::State::kActive;
  slot.page = page;
  slot.home = context_.homeOf(page);
  bound_[page] = slot.id;
  return slot;
}

void SspCache::unbind(Slot& slot) {
  bound_.erase(slot.page);
  slot.state = Slot::State::kFree;
  slot.current = slot.committed = slot.durable = 0;
  slot.moving = false;
  if (std::exchange(slot.awaited, false)) {
    free_.push_back(slot.id);
  } else {
    free_.push_front(slot.id);
  }
}

bool SspCache::access(const Slot& slot, Done loaded) {
  ++context_.stats[kAccesses];
  const uint32_t wanted = slot.id / kLineSlots;
  const uint32_t held = std::exchange(slice_[wanted % slice_.size()], wanted);
  if (held == wanted) return true;
  ++context_.stats[kMisses];
  // Every access changes a count or a bitmap, so what leaves is dirty.
  if (held != kNothing) context_.host.writeDram(placeOf(held));
  context_.host.readDram(placeOf(wanted), std::move(loaded));
  return false;
}

// Frames only ever change hands between pages that have an entry and slots. So the frames that
// those hold now must be the very ones that they started with.
void SspCache::auditFrames() const {
  std::vector<Frame> first, now;
  FlatMap<Page, Frame> homes;
  format_.layout.forEachEntry(context_.nvram.array(),
                              [&](Page page, Frame frame) { homes[page] = frame; });
  for (const Slot& slot : slots_) {
    first.push_back(format_.firstShadowOf(slot.id));
    now.push_back(slot.shadow);
    if (slot.state == Slot::State::kFree) continue;
    if (slot.state != Slot::State::kConsolidating && slot.home != context_.homeOf(slot.page)) {
      throw CheckFailed("I4: slot " + std::to_string(slot.id) + " disagrees with the page table");
    }
    homes[slot.page] = slot.home;
  }
  homes.forEach([&](Page page, Frame frame) {
    first.push_back(Frame{raw(page)});
    now.push_back(frame);
  });
  std::sort(first.begin(), first.end());
  std::sort(now.begin(), now.end());
  if (first != now) throw CheckFailed("I4: a frame has two owners, or none");
}

}  // namespace sspsim::ssp
