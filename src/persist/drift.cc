#include "persist/drift.h"

#include <cmath>

#include "persist/hardware.h"

namespace sspsim {

const Stat kFirstHalfCycles{"halves.first_cycles", "cycles",
                            "What the first half of the region's transactions took. The halves "
                            "are equal, and may leave out a few at the end; 0 under 16."};
const Stat kSecondHalfCycles{"halves.second_cycles", "cycles", "What the second half took."};
const Stat kCyclesNoise{"halves.cycles_noise", "cycles",
                        "The standard error of their difference, from how each of 16 batches "
                        "differs from the next."};
const Stat kFirstHalfWrites{"halves.first_writes", "lines", "NVRAM writes in the first half."};
const Stat kSecondHalfWrites{"halves.second_writes", "lines", "NVRAM writes in the second."};
const Stat kWritesNoise{"halves.writes_noise", "lines", "The standard error of their difference."};

namespace {

// The region's length is not known in advance. So the counts of transactions that are sampled are
// those with few significant bits, which the ends of the batches are then chosen to be.
constexpr unsigned kBatches = 16, kBatchBits = 4, kSampleBits = 8;
enum Series : uint8_t { kTime, kLines, kSeries };
// No transaction has the number 0, so its key holds the time at which the cycles would be zero.
constexpr uint64_t kOrigin = 0;

uint64_t keepTopBits(uint64_t value, unsigned bits) {
  const unsigned length = 64 - __builtin_clzll(value | 1);
  return length <= bits ? value : value >> (length - bits) << (length - bits);
}

void compareHalves(const Counts& samples, Series series, Stats& stats, const Stat& first,
                   const Stat& second, const Stat& noise) {
  const uint64_t batch = keepTopBits(stats[kTransactions] / kBatches, kBatchBits);
  std::array<double, kBatches + 1> totals{};
  for (unsigned i = 1; i <= kBatches; ++i) {
    const uint64_t* sample = samples.find(i * batch * kSeries + series);
    if (batch == 0 || sample == nullptr) return;
    totals[i] = std::max(totals[i - 1], static_cast<double>(*sample));
  }
  stats[first] = std::llround(totals[kBatches / 2]);
  stats[second] = std::llround(totals[kBatches] - totals[kBatches / 2]);
  // The median is blind to a trend and to a step. For normal noise it is 0.954 deviations.
  std::array<double, kBatches - 1> steps{};
  for (unsigned i = 0; i < steps.size(); ++i) {
    steps[i] = std::abs(totals[i + 2] - 2 * totals[i + 1] + totals[i]);
  }
  std::sort(steps.begin(), steps.end());
  stats[noise] = std::llround(steps[steps.size() / 2] / 0.954 * std::sqrt(kBatches));
}

const Tally kSamples{[](const Counts& samples, Stats& stats) {
  compareHalves(samples, kTime, stats, kFirstHalfCycles, kSecondHalfCycles, kCyclesNoise);
  compareHalves(samples, kLines, stats, kFirstHalfWrites, kSecondHalfWrites, kWritesNoise);
}};

}  // namespace

void resumeDrift(Stats& stats, Cycle time) { stats[kSamples][kOrigin] = time - stats[kCycles]; }

void sampleDrift(Stats& stats, Cycle time) {
  const uint64_t count = stats[kTransactions];
  if (keepTopBits(count, kSampleBits) != count) return;
  Counts& samples = stats[kSamples];
  const Cycle origin = samples[kOrigin];
  samples[count * kSeries + kTime] = time - std::min(time, origin);
  samples[count * kSeries + kLines] = totalWrites(stats);
}

}  // namespace sspsim
