// Completes the aligned 128 B that a miss lies in.
#include "engine/cache/prefetcher.h"

namespace sspsim::engine {
namespace {

class Adjacent : public Prefetcher {
 public:
  uint64_t predict(const Demand& demand) override {
    return demand.missed ? uint64_t{1} << (demand.line ^ 1) : 0;
  }
};

std::unique_ptr<Prefetcher> make(const Settings& /*settings*/) {
  return std::make_unique<Adjacent>();
}

const PrefetcherInfo kAdjacent{
    "adjacent", "A miss in L2 also fetches the other line of its aligned 128 B.", make};

}  // namespace
}  // namespace sspsim::engine
