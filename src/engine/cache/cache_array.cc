#include "engine/cache/cache_array.h"

namespace sspsim::engine {

Level::Level(const std::string& name, uint64_t bytes, uint64_t ways, Cycle latency, uint64_t mshrs)
    : size(name + ".size", Kind::kBytes, bytes, {uint64_t{2} * kLineBytes, kGiB},
           "Capacity, in lines of 64 B."),
      ways(name + ".ways", Kind::kCount, ways, {1, 64}, "Associativity."),
      latency(name + ".latency", Kind::kCycles, latency, {1, 10000},
              "What this level adds to an access that reaches it."),
      mshrs(name + ".mshrs", Kind::kCount, mshrs, {1, 1024}, "Misses in progress at once."),
      replacement(replacementPolicies().declareChoice(name + ".replacement",
                                                      "Which line of a full set is evicted.")),
      accesses(name + ".accesses", "accesses", "Look-ups in this cache, hits and misses alike."),
      misses(name + ".misses", "accesses", "Look-ups that needed the next level.") {}

uint64_t Level::sets(const Settings& settings) const {
  const uint64_t setBytes = settings[ways] * kLineBytes;
  if (settings[size] % setBytes != 0) {
    throw BadInput(size.name + " (" + std::to_string(settings[size]) +
                   " B) must be a multiple of " + ways.name + " x 64 B (" +
                   std::to_string(setBytes) + " B)");
  }
  return settings[size] / setBytes;
}

const Level kL1i{"l1i", 32 * kKiB, 8, 4, 8};
const Level kL1d{"l1d", 32 * kKiB, 8, 4, 16};
const Level kL2{"l2", 256 * kKiB, 8, 6, 32};
const Level kL3{"l3", 12 * kMiB, 16, 27, 64};

}  // namespace sspsim::engine
