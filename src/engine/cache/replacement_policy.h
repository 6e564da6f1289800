// The policies that l3.replacement and its like choose among. Each lies in replacement/ and
// registers itself.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "engine/base/registry.h"
#include "persist/types.h"

namespace sspsim::engine {

// A hit calls no policy, which keeps it fast. The array stamps the line instead, so a policy that
// needs to know of hits compares that stamp with the one that it was given at the fill.
class ReplacementPolicy {
 public:
  struct Set {
    uint32_t firstWay;        // Its place among all the ways of the array.
    const uint64_t* lastUse;  // For each of its ways. A later use has a larger stamp.
  };

  virtual ~ReplacementPolicy() = default;
  // `way` counts from the start of the array.
  virtual void filled(uint32_t /*way*/, uint64_t /*stamp*/) {}
  // Returns one of the ways in the mask `candidates`, which all hold a line. It may be asked again,
  // with fewer candidates, before any is evicted.
  virtual unsigned victim(Set set, uint64_t candidates) = 0;

 protected:
  // The candidate with the smallest of `stamps`, which has one for each way of the set.
  static unsigned oldestOf(uint64_t candidates, const uint64_t* stamps) {
    // With the way in the stamp's low bits, the search needs no branch for the host to mispredict.
    constexpr unsigned kWayBits = 6;
    uint64_t oldest = ~uint64_t{0};
    forEachBit(candidates,
               [&](unsigned way) { oldest = std::min(oldest, stamps[way] << kWayBits | way); });
    return oldest % (1 << kWayBits);
  }
};

// `lines` is the number of ways in the whole array.
using MakeReplacementPolicy = std::unique_ptr<ReplacementPolicy> (*)(const Settings&,
                                                                     uint32_t lines);
using ReplacementPolicies = Registry<MakeReplacementPolicy>;

inline ReplacementPolicies& replacementPolicies() {
  static ReplacementPolicies policies("lru");
  return policies;
}

}  // namespace sspsim::engine
