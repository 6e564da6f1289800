// Evicts the least recently used line.
#include "engine/cache/replacement_policy.h"
#include "persist/types.h"

namespace sspsim::engine {
namespace {

class Lru : public ReplacementPolicy {
 public:
  unsigned victim(Set set, uint64_t candidates) override {
    // With the way in the stamp's low bits, the search needs no branch for the host to mispredict.
    constexpr unsigned kWayBits = 6;
    uint64_t oldest = ~uint64_t{0};
    forEachBit(candidates, [&](unsigned way) {
      oldest = std::min(oldest, set.lastUse[way] << kWayBits | way);
    });
    return oldest % (1 << kWayBits);
  }
};

std::unique_ptr<ReplacementPolicy> make(const Settings& /*settings*/, uint32_t /*lines*/) {
  return std::make_unique<Lru>();
}

const ReplacementPolicies::Entry kLru{replacementPolicies(), "lru", make};

}  // namespace
}  // namespace sspsim::engine
