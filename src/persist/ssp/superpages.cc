#include "persist/ssp/superpages.h"

namespace sspsim::ssp {
namespace {

const Parameter kDemotionLatency{
    "ssp.demotion_latency",
    Kind::kTime,
    2 * kUs,
    {0, 1000 * kUs},
    "To trap a superpage's first atomic store and write a table of its 512 pages. A shootdown "
    "comes on top if other cores map it. An assumption."};
const Parameter kPromoteAfter{"ssp.promote_after",
                              Kind::kTime,
                              10000 * kUs,
                              {0, 100000000 * kUs},
                              "How long a demoted superpage must go without an atomic store before "
                              "it is put together again; 0 for never. An assumption."};
const Stat kDemotions{"ssp.demotions", "superpages",
                      "2 MiB pages that an atomic store split into 4 KiB pages."};
const Stat kPromotions{"ssp.promotions", "superpages",
                       "Demoted 2 MiB pages that were put together again."};

// A step of promotion only starts consolidations. The next looks this much later.
constexpr Cycle kStepCycles = 20000;

}  // namespace

Superpages::Superpages(const Context& context, SspCache& cache, Consolidator& consolidator,
                       Journal& journal, Shootdown& shootdown)
    : context_(context),
      cache_(cache),
      consolidator_(consolidator),
      journal_(journal),
      shootdown_(shootdown),
      regions_(context.superpageTlbs.empty()
                   ? 0
                   : roundUp(context.layout.heapPages, kSuperpagePages) / kSuperpagePages),
      demotionLatency_(regions_.empty() ? 0 : context.settings.cycles(kDemotionLatency)),
      idleTime_(regions_.empty() ? 0 : context.settings.cycles(kPromoteAfter)) {
  if (regions_.empty()) return;
  const Region demoted{State::kDemoted, idleTime_};
  context.layout.forEachEntry(context.nvram.array(), [&](Page page, Frame frame) {
    if (raw(frame) != raw(page)) regionOf(page) = demoted;
  });
  for (const Slot& slot : cache.slots()) {
    if (slot.state != Slot::State::kFree) regionOf(slot.page) = demoted;
  }
}

uint64_t Superpages::pagesFrom(Page first) const {
  return std::min<uint64_t>(kSuperpagePages, context_.layout.heapPages - raw(first));
}

bool Superpages::admitStore(CoreId core, Page page) {
  if (regions_.empty()) return true;
  Region& region = regionOf(page);
  if (region.state == State::kDemoted) {
    region.wanted &= ~(uint64_t{1} << core);
    region.nextStep = context_.host.now() + idleTime_;
    return true;
  }
  region.wanted |= uint64_t{1} << core;
  if (std::exchange(region.state, State::kDemoting) == State::kWhole)
    demote(core, superpageOf(page));
  return false;
}

// Fills from here on get 4 KiB pages. No section stores until the old entries have gone.
void Superpages::demote(CoreId core, Page first) {
  ++context_.stats[kDemotions];
  context_.host.trace(Topic::kConsolidation, core,
                      [&] { return "demote superpage " + guestAddress(first); });
  uint64_t others = 0;
  for (CoreId other = 0; other < context_.cores; ++other) {
    if (other != core && context_.superpageTlbs[other].find(heapKey(first)) != nullptr)
      others |= uint64_t{1} << other;
  }
  const Cycle since = context_.host.now();
  context_.host.after(demotionLatency_ + (others != 0 ? shootdown_.latency() : 0),
                      [this, core, first, others, since] {
                        for (Tlb& tlb : context_.superpageTlbs) {
                          if (TlbEntry* entry = tlb.find(heapKey(first))) tlb.remove(*entry);
                        }
                        for (CoreId each = 0; each < context_.cores; ++each)
                          dropSlotless(each, first);
                        forEachBit(others, [&](CoreId other) { shootdown_.interrupt(other); });
                        Region& region = regionOf(first);
                        region.state = State::kDemoted;
                        region.nextStep = context_.host.now() + idleTime_;
                        context_.host.annotate(core, "demotion", since, lineOf(first, 0));
                        forEachBit(region.wanted,
                                   [&](CoreId waiter) { context_.host.wake(waiter); });
                      });
}

void Superpages::dropSlotless(CoreId core, Page first) {
  Tlb& tlb = context_.tlbs[core];
  for (TlbEntry& entry : tlb.entries()) {
    if (!inHeap(entry.key) || superpageOf(pageOf(entry.key)) != first) continue;
    const Slot* slot = cache_.find(pageOf(entry.key));
    if (slot == nullptr || (slot->tlbs >> core & 1) == 0) tlb.remove(entry);
  }
}

bool Superpages::promote(CoreId core, Page page) {
  if (idleTime_ == 0) return false;
  Region& region = regionOf(page);
  const Cycle now = context_.host.now();
  if (region.state != State::kDemoted || region.wanted != 0 || now < region.nextStep) return false;
  region.nextStep = now + std::min(idleTime_, kStepCycles);

  const Page first = superpageOf(page);
  std::vector<Slot*> bound;
  std::vector<Page> displaced;
  bool ready = true;
  for (uint64_t number = raw(first); number < raw(first) + pagesFrom(first); ++number) {
    Slot* slot = cache_.find(Page{number});
    const bool atHome = raw(context_.homeOf(Page{number})) == number;
    if (slot != nullptr && slot->writers != 0) return false;
    if (slot != nullptr) bound.push_back(slot);
    if (!atHome) displaced.push_back(Page{number});
    ready &= atHome &&
             (slot == nullptr || (slot->committed == 0 && slot->state == Slot::State::kActive));
  }
  uint64_t interrupted = 0;
  for (Slot* slot : bound) {
    slot->awaited |= slot->committed != 0;  // If the shadow wins, it will have the page's frame.
    if (ready || slot->committed != 0) evict(*slot, interrupted);
  }
  if (!displaced.empty()) bringHome(first, displaced, interrupted);
  forEachBit(interrupted & ~(uint64_t{1} << core),
             [&](CoreId other) { shootdown_.interrupt(other); });
  if (!ready) {
    journal_.flush();  // No commit may come to carry the RELEASE records.
    return false;
  }
  region.state = State::kWhole;
  ++context_.stats[kPromotions];
  context_.host.trace(Topic::kConsolidation, core,
                      [&] { return "promote superpage " + guestAddress(first); });
  return true;
}

// Takes the page out of every TLB. Its slot comes free at once, or after a consolidation.
void Superpages::evict(Slot& slot, uint64_t& interrupted) {
  if (slot.writers != 0) return;
  interrupted |= slot.tlbs;
  forEachBit(std::exchange(slot.tlbs, 0), [&](CoreId core) {
    Tlb& tlb = context_.tlbs[core];
    tlb.remove(*tlb.find(heapKey(slot.page)));
  });
  consolidator_.consider(slot);
  consolidator_.hurry(slot);
}

// A page's own frame is some slot's shadow, or else another page's home, which must move out first.
void Superpages::bringHome(Page first, const std::vector<Page>& displaced, uint64_t& interrupted) {
  std::vector<Slot*> holders(kSuperpagePages);
  std::vector<std::optional<Page>> tenants(kSuperpagePages);
  for (Slot& slot : cache_.slots()) {
    if (raw(slot.shadow) - raw(first) < kSuperpagePages)
      holders[raw(slot.shadow) - raw(first)] = &slot;
  }
  context_.layout.forEachEntry(context_.nvram.array(), [&](Page page, Frame frame) {
    if (raw(frame) - raw(first) < kSuperpagePages) tenants[raw(frame) - raw(first)] = page;
  });
  const auto unbound = [&](Page page) {
    if (Slot* slot = cache_.find(page)) evict(*slot, interrupted);
    return cache_.find(page) == nullptr;
  };
  for (const Page page : displaced) {
    const uint64_t index = raw(page) - raw(first);
    if (Slot* holder = holders[index]) {
      holder->awaited = holder->state != Slot::State::kFree;
      if (holder->awaited) evict(*holder, interrupted);
      // Freeing a slot may have exchanged its shadow for wear.
      if (holder->state == Slot::State::kFree && unbound(page) &&
          raw(holder->shadow) == raw(page)) {
        consolidator_.move(page, holder);
      }
    } else if (tenants[index] && *tenants[index] != page && unbound(*tenants[index])) {
      consolidator_.move(*tenants[index], nullptr);
    }
  }
}

}  // namespace sspsim::ssp
