// A stat is declared once, as a constant beside the code that counts it.
#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "persist/flat_map.h"

namespace sspsim {

struct Stat {
  static constexpr size_t kMost = 512;

  Stat(std::string name, std::string unit, std::string meaning);
  Stat(const Stat&) = delete;
  Stat& operator=(const Stat&) = delete;

  static const std::map<std::string, const Stat*>& all();

  size_t index;
  std::string name, unit, meaning;
};

class Stats;
using Counts = FlatMap<uint64_t, uint64_t>;

// Counts by key, such as writes by line, from which several stats are worked out at the end.
struct Tally {
  static constexpr size_t kMost = 16;
  using Summarize = void (*)(const Counts&, Stats&);

  explicit Tally(Summarize summarize);

  size_t index;
};

class Stats {
 public:
  uint64_t& operator[](const Stat& stat) { return values_[stat.index]; }
  uint64_t operator[](const Stat& stat) const { return values_[stat.index]; }
  void raise(const Stat& peak, uint64_t value) {
    (*this)[peak] = std::max((*this)[peak], value);
    peaks_[peak.index] = true;
  }
  // Whether it has been raised, so that its parts would not add up.
  bool isPeak(const Stat& stat) const { return peaks_[stat.index]; }
  const std::array<uint64_t, Stat::kMost>& byIndex() const { return values_; }
  // A key is counted at the next call, by when the host has fetched its cell.
  void count(const Tally& tally, uint64_t key) {
    Counts& counts = tallies_[tally.index];
    if (const auto earlier = std::exchange(uncounted_[tally.index], key)) ++counts[*earlier];
    counts.prefetch(key);
  }
  // For a tally that does not use `count`.
  Counts& operator[](const Tally& tally) { return tallies_[tally.index]; }
  void reset() { *this = Stats(); }
  // With the tallies summarized.
  std::map<std::string, uint64_t> byName() const;

 private:
  std::array<uint64_t, Stat::kMost> values_{};
  std::bitset<Stat::kMost> peaks_;
  std::array<Counts, Tally::kMost> tallies_;
  std::array<std::optional<uint64_t>, Tally::kMost> uncounted_;
};

// Those that a host counts.
extern const Stat kCycles, kInstructions;

}  // namespace sspsim
