#pragma once

#include <vector>

#include "persist/stats.h"
#include "persist/types.h"

namespace sspsim::engine {

// Every stat's running total at even steps of the measured time. To stay within its limit, it
// doubles the step.
class Intervals {
 public:
  using Totals = std::vector<uint64_t>;  // By Stat::index.
  static constexpr size_t kMost = 10000;

  // With a step of zero it keeps nothing.
  explicit Intervals(Cycle step) : step_(step) {}

  Cycle step() const { return step_; }
  const std::vector<Totals>& totals() const { return totals_; }

  void advance(Cycle measured, const Stats& stats) {
    while (step_ != 0 && measured >= (totals_.size() + 1) * step_) {
      const auto first = stats.byIndex().begin();
      totals_.emplace_back(first, first + static_cast<ptrdiff_t>(Stat::all().size()));
      if (totals_.size() == kMost) halve();
    }
  }
  // Forgets the steps that end at this time or later.
  void rewind(Cycle measured) {
    while (!totals_.empty() && totals_.size() * step_ >= measured) totals_.pop_back();
  }

 private:
  void halve() {
    for (size_t i = 0; i < kMost / 2; ++i) totals_[i] = std::move(totals_[2 * i + 1]);
    totals_.resize(kMost / 2);
    step_ *= 2;
  }

  Cycle step_;
  std::vector<Totals> totals_;
};

}  // namespace sspsim::engine
