#pragma once

#include <algorithm>
#include <string>

#include "engine/base/addresses.h"
#include "engine/base/lazy_array.h"
#include "persist/parameters.h"
#include "persist/stats.h"

namespace sspsim::engine {

// The parameters and stats of one level.
struct Level {
  Level(const std::string& name, uint64_t bytes, uint64_t ways, Cycle latency, uint64_t mshrs);
  // Throws BadInput if the size and the ways make no whole number of sets.
  uint64_t sets(const Settings& settings) const;

  const Parameter size, ways, latency, mshrs;
  const Stat accesses, misses;
};

extern const Level kL1i, kL1d, kL2, kL3;

// Tags and least-recently-used order. A way is named by its index in the whole array.
template <typename State>
class CacheArray {
 public:
  static constexpr uint32_t kMiss = ~uint32_t{0};

  CacheArray(const Level& level, const Settings& settings)
      : sets_(level.sets(settings)),
        ways_(settings[level.ways]),
        mask_((sets_ & (sets_ - 1)) == 0 ? sets_ - 1 : 0),
        tags_(size()),
        uses_(size()),
        states_(size()),
        hints_(kHints) {}

  uint32_t size() const { return sets_ * ways_; }
  uint32_t sets() const { return sets_; }
  uint32_t ways() const { return ways_; }

  uint32_t find(PhysAddr address) const {
    uint32_t& hint = hintFor(address);
    if (tags_[hint] == tagOf(address)) return hint;
    const uint32_t first = firstWay(address);
    for (uint32_t way = first; way < first + ways_; ++way) {
      if (tags_[way] == tagOf(address)) return hint = way;
    }
    return kMiss;
  }

  // An empty way, else the oldest that `spare` allows, else the oldest.
  template <typename Spare>
  uint32_t victim(PhysAddr address, Spare spare) const {
    const uint32_t first = firstWay(address);
    uint32_t best = first;
    uint64_t least = kReserved;
    // The oldest will nearly always do, and finding it takes no branch.
    for (uint32_t way = first; way < first + ways_; ++way) {
      best = uses_[way] < least ? way : best;
      least = std::min(least, uses_[way]);
    }
    if (!valid(best) || spare(states_[best])) return best;
    least = kReserved;
    for (uint32_t way = first; way < first + ways_; ++way) {
      if (uses_[way] >= least) continue;
      const uint64_t rank = uses_[way] | (valid(way) && !spare(states_[way]) ? kReserved / 2 : 0);
      if (rank < least) {
        least = rank;
        best = way;
      }
    }
    return best;
  }

  void touch(uint32_t way) { uses_[way] = ++clock_; }
  uint64_t& lastUse(uint32_t way) { return uses_[way]; }
  void install(uint32_t way, PhysAddr address) {
    tags_[way] = tagOf(address);
    hintFor(address) = way;
    touch(way);
  }
  void invalidate(uint32_t way) { tags_[way] = uses_[way] = 0; }
  void reserve(uint32_t way) { uses_[way] = kReserved; }

  bool valid(uint32_t way) const { return tags_[way] != 0; }
  PhysAddr address(uint32_t way) const { return PhysAddr{tags_[way] - (kLineBytes - 1)}; }
  State& operator[](uint32_t way) const { return states_[way]; }

 private:
  static constexpr uint64_t kReserved = uint64_t{1} << 63;
  static constexpr size_t kHints = 2048;

  static uint64_t tagOf(PhysAddr address) { return raw(address) | (kLineBytes - 1); }
  uint32_t& hintFor(PhysAddr address) const { return hints_[raw(address) / kLineBytes % kHints]; }
  uint32_t firstWay(PhysAddr address) const {
    const uint64_t line = raw(address) / kLineBytes;
    return (mask_ != 0 ? line & mask_ : line % sets_) * ways_;
  }

  const uint32_t sets_, ways_, mask_;
  LazyArray<uint64_t> tags_, uses_;
  LazyArray<State> states_;
  LazyArray<uint32_t> hints_;  // Where a line was last found; spares the search of its set.
  uint64_t clock_ = 0;
};

}  // namespace sspsim::engine
