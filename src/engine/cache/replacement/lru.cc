// Evicts the least recently used line.
#include "engine/cache/replacement_policy.h"

namespace sspsim::engine {
namespace {

class Lru : public ReplacementPolicy {
 public:
  unsigned victim(Set set, uint64_t candidates) override {
    return oldestOf(candidates, set.lastUse);
  }
};

std::unique_ptr<ReplacementPolicy> make(const Settings& /*settings*/, uint32_t /*lines*/) {
  return std::make_unique<Lru>();
}

const ReplacementPolicies::Entry kLru{replacementPolicies(), "lru", make};

}  // namespace
}  // namespace sspsim::engine
