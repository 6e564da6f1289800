// Evicts any line with the same probability. The draws follow sim.seed.
#include "engine/cache/replacement_policy.h"
#include "persist/power_cut.h"

namespace sspsim::engine {
namespace {

class RandomVictim : public ReplacementPolicy {
 public:
  explicit RandomVictim(uint64_t seed) : random_(seed) {}

  unsigned victim(Set /*set*/, uint64_t candidates) override {
    for (uint64_t skipped = random_.below(__builtin_popcountll(candidates)); skipped > 0;
         --skipped) {
      candidates &= candidates - 1;
    }
    return __builtin_ctzll(candidates);
  }

 private:
  Random random_;
};

std::unique_ptr<ReplacementPolicy> make(const Settings& settings, uint32_t /*lines*/) {
  return std::make_unique<RandomVictim>(settings[kSeed]);
}

const ReplacementPolicies::Entry kRandom{replacementPolicies(), "random", make};

}  // namespace
}  // namespace sspsim::engine
