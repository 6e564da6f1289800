#pragma once

#include <common/host_abi.h>

#include <algorithm>
#include <vector>

#include "engine/modules/runtime/declarations.h"

namespace sspsim::engine {

// The stats that a runtime counts in the guest. Each is given a note of its own when first named.
class ReportedStats {
 public:
  ReportedStats(Stats& stats, const GuestClock& clock) : stats_(stats), clock_(clock) {}

  // The stat must be one of runtimeStats().
  uint64_t noteOf(const std::string& name) {
    size_t index = 0;
    while (index < entries_.size() && entries_[index].stat->name != name) ++index;
    if (HOST_NOTE_STATS + index == HOST_NOTE_END)
      throw GuestError("the runtime has too many stats");
    if (index == entries_.size()) {
      entries_.push_back({Stat::all().at(name), runtimeStats().at(name), 0});
    }
    return HOST_NOTE_STATS + index;
  }
  bool hasNote(uint64_t note) const { return note - HOST_NOTE_STATS < entries_.size(); }
  void report(uint64_t note, uint64_t value) { count(entries_[note - HOST_NOTE_STATS], value); }
  // The stats have been reset: peaks and last values start again from the latest report.
  void restoreLevels() {
    for (Entry& entry : entries_) {
      if (entry.aggregation != Aggregation::kSum) count(entry, entry.latest);
    }
  }

 private:
  struct Entry {
    const Stat* stat;
    Aggregation aggregation;
    uint64_t latest;
  };

  void count(Entry& entry, uint64_t value) {
    entry.latest = value;
    switch (entry.aggregation) {
      case Aggregation::kSum:
        return clock_.count(*entry.stat, value);
      case Aggregation::kPeak:
        return stats_.raise(*entry.stat, value);
      case Aggregation::kLast:
        stats_[*entry.stat] = value;
    }
  }

  Stats& stats_;
  const GuestClock& clock_;
  std::vector<Entry> entries_;
};

}  // namespace sspsim::engine
