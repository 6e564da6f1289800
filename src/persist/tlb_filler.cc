#include "persist/tlb_filler.h"

namespace sspsim {
namespace {

const Parameter kTlbL2Latency{"tlb.l2_latency",
                              Kind::kCycles,
                              7,
                              {1, 10000},
                              "A look-up in the second-level TLB, if there is one."};
const Stat kTlbL2Hits{"tlb.l2_hits", "accesses",
                      "First-level misses that the second level served."};
const Stat kTlbMisses{"tlb.misses", "fills", "Data TLB fills."};
const Stat kHeapTlbMisses{"tlb.heap_misses", "fills", "Data TLB fills for heap pages."};
const Stat kSuperpageMisses{"tlb.superpage_misses", "fills", "Data TLB fills for 2 MiB pages."};

}  // namespace

TlbFiller::TlbFiller(const Context& context, Hooks& hooks)
    : context_(context),
      hooks_(hooks),
      secondLevelLatency_(context.settings[kTlbL2Entries] != 0 ? context.settings[kTlbL2Latency]
                                                               : 0) {}

bool TlbFiller::inSuperpage(TlbKey key) const {
  return !context_.superpageTlbs.empty() && inHeap(key) &&
         hooks_.design().inSuperpage(pageOf(key)) && context_.host.allowsSuperpage(pageOf(key)) &&
         remapped_.find(superpageOf(pageOf(key))) == nullptr;
}

Walk TlbFiller::walkFor(CoreId core, TlbKey key) const {
  if (context_.tlbs[core].find(key) != nullptr) return Walk::kNone;
  if (!inSuperpage(key)) return Walk::kPage;
  const TlbKey large = heapKey(superpageOf(pageOf(key)));
  return context_.superpageTlbs[core].find(large) != nullptr ? Walk::kNone : Walk::kSuperpage;
}

Gate TlbFiller::fill(CoreId core, TlbKey key) {
  Tlb& tlb = context_.tlbs[core];
  if (TlbEntry* held = tlb.find(key)) {
    if (!held->firstLevel) makeRoomInFirstLevel(core);
    tlb.promote(*held);
    ++context_.stats[kTlbL2Hits];
    return Gate::pass(secondLevelLatency_);
  }
  // The victim goes first, since the new page may need the slot that this frees.
  makeRoomInFirstLevel(core);
  TlbEntry& entry = tlb.victim();
  if (entry.key != TlbEntry::kUnused) drop(core, entry);
  entry.inSuperpage = inSuperpage(key);
  const Page page = pageOf(key);
  const Gate gate = inHeap(key) ? hooks_.enterTlb(core, page, entry) : Gate::pass();
  if (!gate.open) return {false, gate.delay + secondLevelLatency_};
  tlb.install(entry, key);
  if (entry.inSuperpage && entry.frames != std::array{Frame{raw(page)}, Frame{}}) {
    entry.inSuperpage = false;
    remapped_[superpageOf(page)] = true;
  }
  if (entry.inSuperpage) {
    return Gate::pass(gate.delay + (useSuperpage(core, page) ? 0 : secondLevelLatency_));
  }
  ++context_.stats[kTlbMisses];
  context_.stats[kHeapTlbMisses] += inHeap(key) ? 1 : 0;
  return Gate::pass(gate.delay + secondLevelLatency_);
}

void TlbFiller::drop(CoreId core, TlbEntry& entry) {
  const TlbKey key = entry.key;
  context_.tlbs[core].remove(entry);
  if (inHeap(key)) hooks_.leaveTlb(core, pageOf(key));
}

void TlbFiller::makeRoomInFirstLevel(CoreId core) {
  Tlb& tlb = context_.tlbs[core];
  TlbEntry* leaving = tlb.firstLevelVictim();
  if (leaving == nullptr) return;
  if (leaving->inSuperpage) {
    drop(core, *leaving);
  } else {
    tlb.demote(*leaving);
  }
}

bool TlbFiller::useSuperpage(CoreId core, Page page) {
  Tlb& tlb = context_.superpageTlbs[core];
  const TlbKey key = heapKey(superpageOf(page));
  if (tlb.access(key) != nullptr) return true;
  if (TlbEntry* held = tlb.find(key)) {
    tlb.promote(*held);
    ++context_.stats[kTlbL2Hits];
    return false;
  }
  TlbEntry& entry = tlb.victim();
  if (entry.key != TlbEntry::kUnused) tlb.remove(entry);
  tlb.install(entry, key);
  for (const Stat* misses : {&kTlbMisses, &kHeapTlbMisses, &kSuperpageMisses})
    ++context_.stats[*misses];
  return false;
}

}  // namespace sspsim
