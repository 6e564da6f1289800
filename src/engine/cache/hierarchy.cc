#include "engine/cache/hierarchy.h"

#include <tuple>

namespace sspsim::engine {

const Parameter kLinkLatency{"interconnect.latency",
                             Kind::kCycles,
                             20,
                             {1, 10000},
                             "A coherence message or an acknowledgement, one way."};

namespace {

const Stat kSnoops{"l3.snoops", "messages", "Copies in other cores invalidated or made shared."};
const Stat kPrefetches{"l2.prefetches", "lines", "Lines that the prefetchers fetched."};
const Stat kUsefulPrefetches{"l2.useful_prefetches", "lines",
                             "Prefetched lines that the core then asked for."};

constexpr auto kAny = [](const auto& /*state*/) { return true; };

}  // namespace

Hierarchy::Core::Core(CoreId id, const Settings& settings)
    : id(id),
      l1i(kL1i, settings),
      l1d(kL1d, settings),
      l2(kL2, settings),
      l1iMshrs(settings[kL1i.mshrs]),
      l1dMshrs(settings[kL1d.mshrs]),
      l2Mshrs(settings[kL2.mshrs]) {
  for (const auto& [name, info] : PrefetcherInfo::all()) {
    if (settings[info->enabled] != 0) prefetchers.push_back(info->create(settings));
  }
}

Hierarchy::Hierarchy(const Settings& settings, Stats& stats, Backing& backing)
    : stats_(stats),
      backing_(backing),
      l1Latency_(settings[kL1d.latency]),
      l2Latency_(settings[kL2.latency]),
      l3Latency_(settings[kL3.latency]),
      linkLatency_(settings[kLinkLatency]),
      l3_(kL3, settings),
      l3Data_(l3_.size()),
      l3Mshrs_(settings[kL3.mshrs]) {
  l3Data_.useHugePages();
  for (const auto& [inner, outer] : {std::pair{&kL1d, &kL2}, std::pair{&kL2, &kL3}}) {
    if (settings[inner->size] > settings[outer->size]) {
      throw BadInput(outer->size.name + " must be at least " + inner->size.name +
                     ", which it includes");
    }
  }
  for (CoreId core = 0; core < settings[kCores]; ++core) {
    cores_.push_back(std::make_unique<Core>(core, settings));
  }
}

void Hierarchy::reserveL3(uint64_t bytes) {
  const uint64_t lines = bytes / kLineBytes;
  if (lines > l3_.size() - l3_.sets()) {
    throw BadInput("the design's " + std::to_string(bytes) +
                   " B slice would take whole sets of L3: raise l3.size or l3.ways, or lower "
                   "ssp.l3_entries");
  }
  for (uint32_t i = 0; i < lines; ++i) l3_.reserve(i % l3_.sets() * l3_.ways() + i / l3_.sets());
}

Hierarchy::Hit Hierarchy::missL1(CoreId core, PhysAddr address, Line line, bool exclusive,
                                 Cycle time) {
  ++stats_[kL1d.misses];
  Core& caches = *cores_[core];
  Cycle& mshr = caches.l1dMshrs.take();
  time = std::max(time, mshr) + l1Latency_;
  const bool missed = !caches.prefetchers.empty() && caches.l2.find(address) == kMiss;
  const Hit hit = accessL2(core, address, line, exclusive, time);
  mshr = hit.ready;
  if (!hit.copy.inL1) placeInL1(core, address, hit.copy, hit.ready);
  if (caches.prefetchers.empty()) return hit;
  prefetchAround(core, address, line, missed, time);
  if (caches.l1d.find(address) != kMiss) return hit;
  // In a cache of very few ways, a prefetch may have pushed out the line that it came with.
  const Hit again = accessL2(core, address, line, exclusive, time);
  placeInL1(core, address, again.copy, again.ready);
  return again;
}

// A prefetch is dropped if it would wait for an MSHR, or take a line from a core that may write it.
void Hierarchy::prefetchAround(CoreId core, PhysAddr address, Line line, bool missed, Cycle time) {
  Core& caches = *cores_[core];
  const bool inHeap = line != kNoLine;
  const uint64_t number =
      inHeap ? raw(line) + kPersistentBase / kLineBytes : raw(address) / kLineBytes;
  const Prefetcher::Demand demand{number / kPageLines, static_cast<unsigned>(number % kPageLines),
                                  missed};
  uint64_t wanted = 0;
  for (const auto& prefetcher : caches.prefetchers) wanted |= prefetcher->predict(demand);
  forEachBit(wanted, [&](unsigned index) {
    const Line next = inHeap ? lineOf(pageOf(line), index) : kNoLine;
    const PhysAddr at = inHeap ? backing_.addressFor(next)
                               : PhysAddr{(demand.page * kPageLines + index) * kLineBytes};
    if (caches.l2.find(at) != kMiss || caches.l2Mshrs.full(time) ||
        (marks_.any() && marks_.others(core, at)))
      return;
    if (const uint32_t home = l3_.find(at); home != kMiss && l3_[home].sharers != 0) {
      const CacheArray<Private>& theirs = cores_[__builtin_ctzll(l3_[home].sharers)]->l2;
      if (theirs[theirs.find(at)].exclusive) return;
    }
    ++stats_[kPrefetches];
    missL2(core, at, next, false, time, kMiss).copy.prefetched = true;
  });
}

Cycle Hierarchy::bringIn(CoreId core, PhysAddr address, Line line, Cycle time) {
  Core& caches = *cores_[core];
  auto prefetchers = std::exchange(caches.prefetchers, {});
  const Cycle ready = access(caches, address, line, true, time).ready;
  caches.prefetchers = std::move(prefetchers);
  return ready;
}

uint32_t Hierarchy::missL1i(CoreId core, PhysAddr address, Cycle time) {
  Core& caches = *cores_[core];
  ++stats_[kL1i.misses];
  Cycle& mshr = caches.l1iMshrs.take();
  mshr = accessL2(core, address, kNoLine, false, std::max(time, mshr)).ready;
  const uint32_t way = caches.l1i.victim(address, kAny);
  caches.l1i[way] = mshr;
  caches.l1i.install(way, address);
  return way;
}

Hierarchy::Hit Hierarchy::accessL2(CoreId core, PhysAddr address, Line line, bool exclusive,
                                   Cycle time) {
  Core& caches = *cores_[core];
  ++stats_[kL2.accesses];
  const uint32_t way = caches.l2.find(address);
  if (way != kMiss) {
    caches.l2.touch(way);
    Private& copy = caches.l2[way];
    if (std::exchange(copy.prefetched, false)) ++stats_[kUsefulPrefetches];
    if (!exclusive || copy.exclusive) return {std::max(time + l2Latency_, copy.ready), copy};
  }
  ++stats_[kL2.misses];
  return missL2(core, address, line, exclusive, time, way);
}

// `way` is where L2 has the line without the right to write it, if it does.
Hierarchy::Hit Hierarchy::missL2(CoreId core, PhysAddr address, Line line, bool exclusive,
                                 Cycle time, uint32_t way) {
  Core& caches = *cores_[core];
  ++stats_[kL3.accesses];
  Cycle& mshr = caches.l2Mshrs.take();
  time = std::max(time, mshr) + l2Latency_ + l3Latency_;
  if (marks_.any()) marks_.request(core, address, exclusive, time + linkLatency_);
  uint32_t home = l3_.find(address);
  if (home == kMiss) {
    ++stats_[kL3.misses];
    home = placeInL3(address, line);
    Cycle& l3Mshr = l3Mshrs_.take();
    l3_[home].ready = l3Mshr = backing_.fill(address, line, std::max(time, l3Mshr), l3Data_[home]);
  }
  l3_.touch(home);
  Cycle ready = time = std::max(time, l3_[home].ready);

  const uint64_t others = l3_[home].sharers & ~(uint64_t{1} << core);
  forEachBit(others, [&](CoreId other) {
    const CacheArray<Private>& l2 = cores_[other]->l2;
    if (!exclusive && !l2[l2.find(address)].exclusive) return;
    ++stats_[kSnoops];
    const Cycle written = recall(other, home, exclusive ? Copies::kInvalidate : Copies::kKeep);
    ready = std::max(ready, std::max(time + linkLatency_, written) + l2Latency_ + linkLatency_);
    l3_[home].ready = ready;
  });

  Private& copy = way != kMiss ? caches.l2[way] : placeInL2(core, home, ready);
  // A core that has marked the line must be told of a write, although it has lost its copy.
  copy.exclusive = exclusive || (others == 0 && !(marks_.any() && marks_.others(core, address)));
  mshr = ready;
  return {ready, copy};
}

void Hierarchy::placeInL1(CoreId core, PhysAddr address, Private& copy, Cycle ready) {
  CacheArray<Pointer>& l1 = cores_[core]->l1d;
  const uint32_t way = l1.victim(address, kAny);
  if (l1.valid(way)) {
    l1[way].copy->inL1 = false;
    if (marks_.any()) marks_.leftL1(core, l1.address(way));
  }
  l1.install(way, address);
  l1[way] = {&copy, ready};
  copy.inL1 = true;
}

// A level does not see the hits above it, so it prefers to evict a line that is not held there.
Hierarchy::Private& Hierarchy::placeInL2(CoreId core, uint32_t home, Cycle ready) {
  __builtin_prefetch(&l3Data_[home]);
  CacheArray<Private>& l2 = cores_[core]->l2;
  const uint32_t way = l2.victim(l3_.address(home), [](const Private& copy) { return !copy.inL1; });
  if (l2.valid(way)) {
    if (marks_.any()) marks_.leftL1(core, l2.address(way));
    recallWay(core, way, Copies::kInvalidate);
  }
  l2.install(way, l3_.address(home));
  Private& copy = l2[way];
  if (l3_[home].line != kNoLine) copy.data = l3Data_[home];
  copy.ready = copy.written = ready;
  copy.home = home;
  copy.exclusive = copy.dirty = copy.inL1 = copy.prefetched = false;
  l3_[home].sharers |= uint64_t{1} << core;
  return copy;
}

uint32_t Hierarchy::placeInL3(PhysAddr address, Line line) {
  const uint32_t way = l3_.victim(address, [](const Shared& state) { return state.sharers == 0; });
  if (l3_.valid(way)) {
    if (marks_.any()) marks_.leftL3(l3_.address(way), LineMarks::Loss::kCapacity);
    writeBackWay(way, Copies::kInvalidate);
  }
  l3_.install(way, address);
  l3_[way] = {line, 0, 0, false};
  return way;
}

Cycle Hierarchy::recall(CoreId core, uint32_t home, Copies copies) {
  return recallWay(core, cores_[core]->l2.find(l3_.address(home)), copies);
}

Cycle Hierarchy::recallWay(CoreId core, uint32_t way, Copies copies) {
  Core& caches = *cores_[core];
  const PhysAddr address = caches.l2.address(way);
  Private& copy = caches.l2[way];
  const uint32_t home = copy.home;
  if (copy.dirty) {
    l3_[home].dirty = true;
    if (l3_[home].line != kNoLine) l3Data_[home] = copy.data;
  }
  copy.dirty = copy.exclusive = false;
  if (copies == Copies::kInvalidate) {
    if (copy.inL1) caches.l1d.invalidate(caches.l1d.find(address));
    caches.l2.invalidate(way);
    l3_[home].sharers &= ~(uint64_t{1} << core);
  }
  return copy.written;
}

void Hierarchy::writeBackWay(uint32_t home, Copies copies) {
  Shared& state = l3_[home];
  const PhysAddr address = l3_.address(home);
  forEachBit(state.sharers, [&](CoreId core) {
    // Cleaning a line does not cost its holder the right to write it.
    CacheArray<Private>& l2 = cores_[core]->l2;
    const uint32_t way = l2.find(address);
    const bool exclusive = l2[way].exclusive;
    recallWay(core, way, copies);
    l2[way].exclusive = exclusive;
  });
  if (copies == Copies::kInvalidate) l3_.invalidate(home);
  if (std::exchange(state.dirty, false)) backing_.evicted(address, state.line, l3Data_[home]);
}

Hierarchy::Newest Hierarchy::newest(PhysAddr address) const {
  const uint32_t home = l3_.find(address);
  if (home == kMiss) return {nullptr, false};
  Newest newest{&l3Data_[home], l3_[home].dirty};
  forEachBit(l3_[home].sharers, [&](CoreId core) {
    const Private& copy = cores_[core]->l2[cores_[core]->l2.find(address)];
    if (copy.dirty) newest = {&copy.data, true};
  });
  return newest;
}

void Hierarchy::writeBack(PhysAddr address, Copies copies) {
  if (marks_.any() && copies == Copies::kInvalidate) {
    marks_.leftL3(address, LineMarks::Loss::kConflict);
  }
  if (const uint32_t home = l3_.find(address); home != kMiss) writeBackWay(home, copies);
}

void Hierarchy::discard(PhysAddr address) {
  const uint32_t home = l3_.find(address);
  if (home == kMiss) return;
  if (marks_.any()) marks_.leftL3(address, LineMarks::Loss::kConflict);
  forEachBit(l3_[home].sharers, [&](CoreId core) { recall(core, home, Copies::kInvalidate); });
  l3_.invalidate(home);
}

// The two addresses generally fall in different sets, so the line is placed anew at each level.
// That does not count as a use.
void Hierarchy::move(PhysAddr from, PhysAddr to) {
  const uint32_t old = l3_.find(from);
  if (old == kMiss) return;
  struct Held {
    CoreId core;
    Private copy;
    uint64_t l1Use, l2Use;
  };
  std::array<Held, kMaxCores> copies;
  size_t count = 0;
  forEachBit(l3_[old].sharers, [&](CoreId core) {
    Core& caches = *cores_[core];
    const uint32_t way = caches.l2.find(from);
    const uint64_t l1Use = caches.l2[way].inL1 ? caches.l1d.lastUse(caches.l1d.find(from)) : 0;
    copies[count++] = {core, caches.l2[way], l1Use, caches.l2.lastUse(way)};
  });
  const auto before = std::tuple(l3_[old], l3Data_[old], l3_.lastUse(old));
  discard(from);

  const uint32_t home = placeInL3(to, std::get<Shared>(before).line);
  std::tie(l3_[home], l3Data_[home], l3_.lastUse(home)) = before;
  for (size_t i = 0; i < count; ++i) {
    const Held& held = copies[i];
    Core& caches = *cores_[held.core];
    Private& copy = placeInL2(held.core, home, held.copy.ready) = held.copy;
    copy.home = home;
    caches.l2.lastUse(caches.l2.find(to)) = held.l2Use;
    if (!copy.inL1) continue;
    placeInL1(held.core, to, copy, copy.ready);
    caches.l1d.lastUse(caches.l1d.find(to)) = held.l1Use;
  }
}

Hierarchy::Private& Hierarchy::install(CoreId core, PhysAddr address, Line line,
                                       const LineData& data, Cycle time) {
  discard(address);
  const uint32_t home = placeInL3(address, line);
  l3Data_[home] = data;  // The caller may make the core's copy clean.
  Private& copy = placeInL2(core, home, time);
  copy.data = data;
  copy.exclusive = copy.dirty = true;
  placeInL1(core, address, copy, 0);
  return copy;
}

void Hierarchy::writeBackAll() {
  for (uint32_t way = 0; way < l3_.size(); ++way) {
    if (l3_.valid(way) && l3_[way].line != kNoLine) writeBackWay(way, Copies::kKeep);
  }
}

}  // namespace sspsim::engine
