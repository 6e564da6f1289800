// Evicts the line that was filled longest ago, whatever its hits.
#include "engine/base/lazy_array.h"
#include "engine/cache/replacement_policy.h"

namespace sspsim::engine {
namespace {

class Fifo : public ReplacementPolicy {
 public:
  explicit Fifo(uint32_t lines) : filledAt_(lines) {}

  void filled(uint32_t way, uint64_t stamp) override { filledAt_[way] = stamp; }
  unsigned victim(Set set, uint64_t candidates) override {
    return oldestOf(candidates, &filledAt_[set.firstWay]);
  }

 private:
  LazyArray<uint64_t> filledAt_;
};

std::unique_ptr<ReplacementPolicy> make(const Settings& /*settings*/, uint32_t lines) {
  return std::make_unique<Fifo>(lines);
}

const ReplacementPolicies::Entry kFifo{replacementPolicies(), "fifo", make};

}  // namespace
}  // namespace sspsim::engine
