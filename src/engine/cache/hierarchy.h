#pragma once

#include <memory>
#include <vector>

#include "engine/base/calendar.h"
#include "engine/cache/cache_array.h"
#include "engine/cache/line_marks.h"
#include "engine/cache/prefetcher.h"
#include "persist/host.h"

namespace sspsim::engine {

extern const Parameter kLinkLatency;

// What lies below the last cache. `line` is kNoLine, and the bytes mean nothing, outside the heap.
class Backing {
 public:
  virtual ~Backing() = default;
  virtual Cycle fill(PhysAddr address, Line line, Cycle time, LineData& data) = 0;
  virtual void evicted(PhysAddr address, Line line, const LineData& data) = 0;
  // The address of a line of the heap, for a prefetch. It need not lie next to its neighbours.
  virtual PhysAddr addressFor(Line line) const {
    return PhysAddr{kPersistentBase + raw(line) * kLineBytes};
  }
};

// Each core's L1I, L1D and L2, and a shared L3 with the MESI directory. L3 includes the L2s, and an
// L2 its L1D, which shares its copy of the bytes. State changes at once; time is a stamp on each
// line that says when its fill ends.
class Hierarchy {
 public:
  struct Private {
    LineData data;
    Cycle ready, written;
    uint32_t home;  // Its way in L3.
    bool exclusive, dirty, inL1;
    bool prefetched;  // And not used since.
  };
  struct Hit {
    Cycle ready;
    Private& copy;
  };
  struct Newest {
    const LineData* data;  // Null if the line is not cached.
    bool dirty;
  };

  Hierarchy(const Settings& settings, Stats& stats, Backing& backing);
  void reserveL3(uint64_t bytes);

  struct Pointer {
    Private* copy;
    Cycle ready;
  };
  // One core's caches.
  struct Core {
    Core(CoreId id, const Settings& settings);
    const CoreId id;
    CacheArray<Cycle> l1i;
    CacheArray<Pointer> l1d;
    CacheArray<Private> l2;
    Pool l1iMshrs, l1dMshrs, l2Mshrs;
    std::vector<std::unique_ptr<Prefetcher>> prefetchers;
  };
  Core& cachesOf(CoreId core) { return *cores_[core]; }

  // Brings the line to the core's L1D, alone if `exclusive`.
  Hit access(CoreId core, PhysAddr address, Line line, bool exclusive, Cycle time) {
    return access(cachesOf(core), address, line, exclusive, time);
  }
  [[gnu::always_inline]] Hit access(Core& caches, PhysAddr address, Line line, bool exclusive,
                                    Cycle time) {
    ++l1dAccesses_;
    const uint32_t way = caches.l1d.find(address);
    if (__builtin_expect(way != kMiss, 1)) {
      const Pointer& pointer = caches.l1d[way];
      if (!exclusive || __builtin_expect(pointer.copy->exclusive, 1)) {
        caches.l1d.touch(way);
        return {std::max(time + l1Latency_, pointer.ready), *pointer.copy};
      }
    }
    return missL1(caches.id, address, line, exclusive, time);
  }
  // The same for a design, which may be in the middle of moving the page's other lines. So it
  // starts no prefetch.
  Cycle bringIn(CoreId core, PhysAddr address, Line line, Cycle time);
  // When the instructions arrive; for a hit, no later than `time`.
  [[gnu::always_inline]] Cycle fetch(Core& caches, PhysAddr address, Cycle time) {
    ++l1iAccesses_;
    uint32_t way = caches.l1i.find(address);
    if (__builtin_expect(way == kMiss, 0)) way = missL1i(caches.id, address, time);
    caches.l1i.touch(way);
    return caches.l1i[way];
  }
  // A page walker's read, which starts at L2.
  Cycle walk(CoreId core, PhysAddr address, Cycle time) {
    return accessL2(core, address, kNoLine, false, time).ready;
  }

  LineMarks& marks() { return marks_; }
  Newest newest(PhysAddr address) const;
  void writeBack(PhysAddr address, Copies copies);
  void discard(PhysAddr address);
  // Changes a line's address in every cache that has it.
  void move(PhysAddr from, PhysAddr to);
  // Gives the core a dirty copy with these bytes, without a fill.
  Private& install(CoreId core, PhysAddr address, Line line, const LineData& data, Cycle time);
  void writeBackAll();

  template <typename Visit>
  void forEachHeapLine(Visit visit) const {
    for (uint32_t way = 0; way < l3_.size(); ++way) {
      if (l3_.valid(way) && l3_[way].line != kNoLine) visit(l3_[way].line, l3_.address(way));
    }
  }

  Cycle l1Latency() const { return l1Latency_; }
  // From a core to the memory controller.
  Cycle depth() const { return l1Latency_ + l2Latency_ + l3Latency_; }

 private:
  struct Shared {
    Line line;
    uint64_t sharers;
    Cycle ready;
    bool dirty;
  };
  static constexpr uint32_t kMiss = CacheArray<Shared>::kMiss;

  [[gnu::noinline]] Hit missL1(CoreId core, PhysAddr address, Line line, bool exclusive,
                               Cycle time);
  [[gnu::noinline]] uint32_t missL1i(CoreId core, PhysAddr address, Cycle time);
  Hit accessL2(CoreId core, PhysAddr address, Line line, bool exclusive, Cycle time);
  Hit missL2(CoreId core, PhysAddr address, Line line, bool exclusive, Cycle time, uint32_t way);
  void prefetchAround(CoreId core, PhysAddr address, Line line, bool missed, Cycle time);
  void placeInL1(CoreId core, PhysAddr address, Private& copy, Cycle ready);
  Private& placeInL2(CoreId core, uint32_t home, Cycle ready);
  uint32_t placeInL3(PhysAddr address, Line line);
  // Takes a core's dirty bytes and write permission, or its whole copy. Returns its last store.
  Cycle recall(CoreId core, uint32_t home, Copies copies);
  Cycle recallWay(CoreId core, uint32_t way, Copies copies);
  void writeBackWay(uint32_t home, Copies copies);

  Stats& stats_;
  uint64_t &l1dAccesses_ = stats_[kL1d.accesses], &l1iAccesses_ = stats_[kL1i.accesses];
  Backing& backing_;
  const Cycle l1Latency_, l2Latency_, l3Latency_, linkLatency_;
  std::vector<std::unique_ptr<Core>> cores_;
  CacheArray<Shared> l3_;
  LazyArray<LineData> l3Data_;
  Pool l3Mshrs_;
  LineMarks marks_;
};

}  // namespace sspsim::engine
