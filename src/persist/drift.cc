#include "persist/drift.h"

#include <cmath>

#include "persist/hardware.h"

namespace sspsim {
namespace {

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

// The region's length is not known in advance. So the counts of transactions that are sampled are
// those with few significant bits, which the ends of the batches are then chosen to be.
constexpr unsigned kBatches = 16, kBatchBits = 4, kSampleBits = 8;
enum Series : uint8_t { kElapsed, kWritten, kSeries };
// No transaction has the number 0, so its key holds the time at which the cycles would be zero.
constexpr uint64_t kOrigin = 0;

uint64_t keepTopBits(uint64_t value, unsigned bits) {
  const unsigned length = 64 - __builtin_clzll(value | 1);
  return length <= bits ? value : value >> (length - bits) << (length - bits);
}

struct Halves {
  double firstQuarter = 0, first = 0, second = 0, noise = 0;
};

Halves halvesOf(const Counts& samples, Series series, uint64_t transactions) {
  const uint64_t batch = keepTopBits(transactions / kBatches, kBatchBits);
  std::array<double, kBatches + 1> totals{};
  for (unsigned i = 1; i <= kBatches; ++i) {
    const uint64_t* sample = samples.find(i * batch * kSeries + series);
    if (batch == 0 || sample == nullptr) return {};
    totals[i] = std::max(totals[i - 1], static_cast<double>(*sample));
  }
  // The median is blind to a trend and to a step. For normal noise it is 0.954 deviations.
  std::array<double, kBatches - 1> steps{};
  for (unsigned i = 0; i < steps.size(); ++i) {
    steps[i] = std::abs(totals[i + 2] - 2 * totals[i + 1] + totals[i]);
  }
  std::sort(steps.begin(), steps.end());
  const double first = totals[kBatches / 2];
  return {totals[kBatches / 4], first, totals[kBatches] - first,
          steps[steps.size() / 2] / 0.954 * std::sqrt(kBatches)};
}

const Tally kSamples{[](const Counts& samples, Stats& stats) {
  const Halves cycles = halvesOf(samples, kElapsed, stats[kTransactions]);
  const Halves writes = halvesOf(samples, kWritten, stats[kTransactions]);
  stats[kFirstHalfCycles] = std::llround(cycles.first);
  stats[kSecondHalfCycles] = std::llround(cycles.second);
  stats[kCyclesNoise] = std::llround(cycles.noise);
  stats[kFirstHalfWrites] = std::llround(writes.first);
  stats[kSecondHalfWrites] = std::llround(writes.second);
  stats[kWritesNoise] = std::llround(writes.noise);
}};

}  // namespace

void resumeDrift(Stats& stats, Cycle time) { stats[kSamples][kOrigin] = time - stats[kCycles]; }

void sampleDrift(Stats& stats, Cycle time) {
  const uint64_t count = stats[kTransactions];
  if (keepTopBits(count, kSampleBits) != count) return;
  Counts& samples = stats[kSamples];
  const Cycle origin = samples[kOrigin];
  samples[count * kSeries + kElapsed] = time - std::min(time, origin);
  samples[count * kSeries + kWritten] = totalWrites(stats);
}

// They may differ by 2%, or by two standard errors up to 5%. Under one write a transaction, those
// are shares of one.
bool hasSettled(Stats& stats, uint64_t transactions) {
  const auto agrees = [&](Series series) {
    const Halves halves = halvesOf(stats[kSamples], series, transactions);
    const double before = 2 * (halves.first - halves.firstQuarter);
    const double whole = std::max(halves.second, static_cast<double>(transactions) / 2);
    const double error = halves.noise * std::sqrt(1.5);
    return std::abs(halves.second - before) <= std::clamp(2 * error, 0.02 * whole, 0.05 * whole);
  };
  return agrees(kElapsed) && agrees(kWritten);
}

}  // namespace sspsim
