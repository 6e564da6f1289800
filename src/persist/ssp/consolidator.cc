#include "persist/ssp/consolidator.h"

namespace sspsim::ssp {
namespace {

const Parameter kPolicy{"ssp.consolidation",
                        {"eager", "lazy"},
                        "Merge a page as soon as it leaves the last TLB (eager), or only when "
                        "half of the spare slots are all that is free (lazy)."};
const Parameter kJobs{"ssp.consolidation_jobs",
                      Kind::kCount,
                      16,
                      {1, 1024},
                      "Pages that the controller copies at one time."};
const Parameter kRotateAfter{
    "ssp.rotate_after",
    Kind::kCount,
    64,
    {1, uint64_t{1} << 40},
    "Lines written through a slot before it exchanges its shadow, if there is a pool."};
const Stat kRotations{"ssp.rotations", "frames", "Shadow frames exchanged for wear."};
const Stat kConsolidations{"ssp.consolidations", "pages", "Pages whose two frames were merged."};
const Stat kShadowWins{"ssp.shadow_wins", "pages",
                       "Consolidated pages that moved to their shadow frame."};
const Stat kMoved{"ssp.moved_pages", "pages",
                  "Pages that were copied whole to put a superpage together."};

}  // namespace

Consolidator::Consolidator(const Context& context, SspCache& cache, Journal& journal,
                           const ConsolidationPolicy& policy)
    : context_(context),
      cache_(cache),
      journal_(journal),
      policy_(policy),
      lazy_(context.settings[kPolicy] == 1),
      mostCopying_(context.settings[kJobs]),
      reserve_(context.settings[kSpareSlots] / 2),
      poolFrames_(context.settings[kRotationFrames]),
      rotateAfter_(poolFrames_ != 0 ? context.settings[kRotateAfter] : 0),
      places_(cache.slots().size()),
      copies_(cache.slots().size()) {}

void Consolidator::consider(Slot& slot) {
  if (slot.state != Slot::State::kActive || slot.tlbs != 0 || slot.writers != 0) return;
  if (slot.committed == 0) {
    recycle(slot);
    return;
  }
  slot.state = Slot::State::kQueued;
  places_[slot.id] = queue_.insert(queue_.end(), &slot);
  start();
}

void Consolidator::cancel(Slot& slot) {
  queue_.erase(places_[slot.id]);
  slot.state = Slot::State::kActive;
}

void Consolidator::awaitSlot(CoreId core) {
  waiters_.add(core);
  start();
  journal_.flush();
}

void Consolidator::start() {
  const auto wanted = [this] {
    const size_t available = cache_.freeSlots() + busy_;
    return policy_.wantsConsolidation(available) || (available == 0 && waiters_.any());
  };
  while (!queue_.empty() && copying_ < mostCopying_ && wanted()) {
    Slot& slot = policy_.pageToGiveUp(queue_);
    if (slot.state != Slot::State::kQueued) throw RunFailed("pageToGiveUp chose no idle page");
    cancel(slot);
    begin(slot);
  }
}

void Consolidator::hurry(Slot& slot) {
  if (slot.state != Slot::State::kQueued || copying_ == mostCopying_) return;
  cancel(slot);
  begin(slot);
}

// It is a consolidation that the shadow wins, and so is as safe: the RELEASE is its commit point.
void Consolidator::move(Page page, Slot* free) {
  if (copying_ == mostCopying_ || cache_.freeSlots() == 0) return;
  Slot* slot = nullptr;
  if (free != nullptr && free->id < cache_.usableSlots()) {
    slot = &cache_.bind(page, *free);
  } else if (free == nullptr || journal_.hasRoom(2)) {
    slot = cache_.bind(page);
    if (free != nullptr) exchangeShadows(*slot, *free);  // No page may have a slot of the pool.
  } else {
    return;
  }
  slot->moving = true;
  slot->awaited = free == nullptr;  // It will have the frame that the page leaves.
  ++context_.stats[kMoved];
  begin(*slot);
}

void Consolidator::begin(Slot& slot) {
  slot.state = Slot::State::kConsolidating;
  slot.busySince = context_.host.now();
  ++copying_;
  ++busy_;
  ++context_.stats[kConsolidations];
  context_.host.trace(Topic::kConsolidation, kController, [&] {
    return "consolidate page " + guestAddress(slot.page) + ": copy " +
           std::to_string(linesToCopy(slot)) + " line(s) to its " +
           (shadowWins(slot) ? "shadow" : "home") + " frame";
  });
  forEachBit(losers(slot), [&](unsigned index) { copy(slot, lineOf(slot.page, index)); });
  copies_[slot.id].then([this, &slot] { journal_.whenRoom(1, [this, &slot] { release(slot); }); });
}

// The caches may hold a plain store to the line. No other can follow, as no TLB has the page.
void Consolidator::copy(Slot& slot, Line line) {
  const NvAddr from = slot.locate(line, slot.committed), to = slot.locate(line, ~slot.committed);
  if (context_.checking && to == slot.locate(line, slot.durable)) {
    throw CheckFailed("I3: consolidation overwrites the side that recovery would pick");
  }
  Done write = [this, from, to, done = copies_[slot.id].add()] {
    context_.nvram.write(to, context_.nvram.read(from), Cause::kConsolidation, done);
  };
  context_.host.writeBack(kController, line, Copies::kKeep,
                          [this, line, from, write = std::move(write)]() mutable {
                            context_.host.readUncached(kController, line, from, std::move(write));
                          });
}

// The RELEASE record is the commit point, whichever frame wins: until it is durable, recovery
// still looks in both. It rides with the next commit unless a core is waiting.
void Consolidator::release(Slot& slot) {
  const Position record = journal_.head();
  const ShadowFrame image = shadowWins(slot) ? ShadowFrame{slot.shadow, slot.home, 0}
                                             : ShadowFrame{slot.home, slot.shadow, 0};
  if (shadowWins(slot)) journal_.pin(record);
  Done durable = [this, &slot, record] { remap(slot, record); };
  if (!awaitRelease_) context_.host.after(0, std::exchange(durable, [] {}));
  journal_.append({{Record::kRelease, slot.id, image, slot.page, true}}, std::move(durable));
  if (waiters_.any()) journal_.flush();
  --copying_;
  start();
}

void Consolidator::remap(Slot& slot, Position record) {
  if (!shadowWins(slot)) {
    finish(slot);
    return;
  }
  ++context_.stats[kShadowWins];
  context_.nvram.writeWord(context_.layout.entryOf(slot.page), Layout::encodeEntry(slot.shadow),
                           Cause::kPageTable, [this, &slot, record] {
                             finish(slot);
                             journal_.unpin(record);
                           });
}

// The losing frame goes to another page, which must not find this one's lines in the caches.
void Consolidator::finish(Slot& slot) {
  forEachBit(retags_ ? losers(slot) : 0, [&](unsigned index) {
    const Line line = lineOf(slot.page, index);
    context_.host.move(line, slot.locate(line, slot.committed), slot.locate(line, ~slot.committed));
  });
  if (shadowWins(slot)) std::swap(slot.home, slot.shadow);
  context_.host.annotate(kController, "consolidation", slot.busySince, lineOf(slot.page, 0));
  context_.host.trace(Topic::kConsolidation, kController, [&] {
    return "page " + guestAddress(slot.page) + " is whole in frame " + hex(raw(slot.home));
  });
  --busy_;
  recycle(slot);
}

void Consolidator::recycle(Slot& slot) {
  cache_.unbind(slot);
  if (poolFrames_ != 0 && slot.wear >= rotateAfter_ && journal_.hasRoom(2)) rotate(slot);
  waiters_.wakeAll(context_.host);
}

void Consolidator::rotate(Slot& slot) {
  exchangeShadows(slot, cache_.slots()[cache_.slots().size() - 1 - rotations_++ % poolFrames_]);
  ++context_.stats[kRotations];
}

// One group of two records, so that no cut leaves a frame in both slots. Nothing waits for it:
// both frames are dead either way, and any record that uses the new one lies behind it.
void Consolidator::exchangeShadows(Slot& slot, Slot& pooled) {
  std::swap(slot.shadow, pooled.shadow);
  slot.wear = 0;
  const auto recordOf = [](const Slot& idle) {
    return Record{Record::kUpdate, idle.id, {idle.home, idle.shadow, 0}, {}, false};
  };
  journal_.append({recordOf(slot), recordOf(pooled)}, [] {});
}

}  // namespace sspsim::ssp
