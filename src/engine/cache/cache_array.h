#pragma once

#include <algorithm>
#include <string>

#include "engine/base/addresses.h"
#include "engine/base/lazy_array.h"
#include "engine/cache/replacement_policy.h"
#include "persist/parameters.h"
#include "persist/stats.h"

namespace sspsim::engine {

// The parameters and stats of one level.
struct Level {
  Level(const std::string& name, uint64_t bytes, uint64_t ways, Cycle latency, uint64_t mshrs);
  // Throws BadInput if the size and the ways make no whole number of sets.
  uint64_t sets(const Settings& settings) const;

  const Parameter size, ways, latency, mshrs;
  const Parameter& replacement;
  const Stat accesses, misses;
};

extern const Level kL1i, kL1d, kL2, kL3;

// The tags of one cache, and a State for each line. A way is named by its index in the whole array.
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
        masks_(sets_),
        policy_(replacementPolicies().chosen(level.replacement, settings)(settings, size())) {
    tags_.useHugePages();
    uses_.useHugePages();
    states_.useHugePages();
  }

  uint32_t size() const { return sets_ * ways_; }
  uint32_t sets() const { return sets_; }
  uint32_t ways() const { return ways_; }

  [[gnu::always_inline]] uint32_t find(PhysAddr address) const {
    const uint32_t hint = hintFor(address);
    if (__builtin_expect(tags_[hint] != tagOf(address), 0)) return search(address);
    if (hint == kMiss) __builtin_unreachable();
    return hint;
  }

  // An empty way, or else the policy's choice. That is among the lines whose state `preferred`
  // accepts, if there are any.
  template <typename Preferred>
  uint32_t victim(PhysAddr address, Preferred preferred) const {
    const uint32_t set = setOf(address), first = set * ways_;
    const uint64_t usable = ~uint64_t{0} >> (64 - ways_) & ~masks_[set].reserved;
    if (const uint64_t empty = usable & ~masks_[set].valid) return first + __builtin_ctzll(empty);
    // Its first choice is nearly always accepted, which spares a look at every line's state.
    const uint32_t choice = first + policy_->victim({first, &uses_[first]}, usable);
    if (preferred(states_[choice])) return choice;
    uint64_t accepted = 0;
    forEachBit(usable, [&](unsigned way) {
      accepted |= static_cast<uint64_t>(preferred(states_[first + way])) << way;
    });
    return accepted != 0 ? first + policy_->victim({first, &uses_[first]}, accepted) : choice;
  }

  void touch(uint32_t way) { uses_[way] = ++clock_; }
  uint64_t& lastUse(uint32_t way) { return uses_[way]; }
  void install(uint32_t way, PhysAddr address) {
    tags_[way] = tagOf(address);
    hintFor(address) = way;
    touch(way);
    const uint32_t set = setOf(address);
    masks_[set].valid |= uint64_t{1} << (way - set * ways_);
    policy_->filled(way, clock_);
  }
  // The way must hold a line.
  void invalidate(uint32_t way) {
    const uint32_t set = setOf(address(way));
    masks_[set].valid &= ~(uint64_t{1} << (way - set * ways_));
    tags_[way] = 0;
  }
  // No line is ever put in this way.
  void reserve(uint32_t way) { masks_[way / ways_].reserved |= uint64_t{1} << way % ways_; }

  bool valid(uint32_t way) const { return tags_[way] != 0; }
  PhysAddr address(uint32_t way) const { return PhysAddr{tags_[way] - (kLineBytes - 1)}; }
  State& operator[](uint32_t way) const { return states_[way]; }

 private:
  struct SetMasks {
    uint64_t valid, reserved;
  };
  static constexpr size_t kHints = 2048;

  static uint64_t tagOf(PhysAddr address) { return raw(address) | (kLineBytes - 1); }
  uint32_t& hintFor(PhysAddr address) const { return hints_[raw(address) / kLineBytes % kHints]; }
  [[gnu::noinline]] uint32_t search(PhysAddr address) const {
    const uint32_t first = setOf(address) * ways_;
    for (uint32_t way = first; way < first + ways_; ++way) {
      if (tags_[way] == tagOf(address)) return hintFor(address) = way;
    }
    return kMiss;
  }
  uint32_t setOf(PhysAddr address) const {
    const uint64_t line = raw(address) / kLineBytes;
    return mask_ != 0 ? line & mask_ : line % sets_;
  }

  const uint32_t sets_, ways_, mask_;
  LazyArray<uint64_t> tags_, uses_;
  LazyArray<State> states_;
  LazyArray<SetMasks> masks_;
  const std::unique_ptr<ReplacementPolicy> policy_;
  uint64_t clock_ = 0;
  mutable std::array<uint32_t, kHints> hints_{};  // Where a line was last found.
};

}  // namespace sspsim::engine
