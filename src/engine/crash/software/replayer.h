#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/crash/software/history.h"
#include "persist/power_cut.h"

namespace sspsim::engine {

// Replays a history. A store is sure to survive once a core has flushed its line and then fenced.
// Until then it may or may not, whatever the timing did, but stores to one line land in order.
class HistoryReplayer {
 public:
  struct State {
    std::vector<LineWrite> landed;  // On top of what is durable.
    std::vector<std::string> description;
    uint64_t digest;  // Of the bytes and the expected state.
  };

  HistoryReplayer(const History& history, const Settings& settings);

  // Moves on to that point, counted from 1. Throws CheckFailed if the allocator has gone wrong.
  void seek(uint64_t point);
  Cycle cycle() const { return history_.events[next_ - 1].value; }
  std::string kindOfPoint() const;
  bool anyUnfenced() const { return !unfenced_.empty(); }
  const ExpectedState& expected() const { return expected_; }

  // A given point and subset always mean the same state.
  State cut(uint64_t subset) const;
  LineStore bytesOf(const State& state) const;

 private:
  struct Store {
    uint64_t event, value;
    unsigned word;
  };
  using Stores = std::vector<Store>;

  void apply(const History::Event& event);
  void makeDurable(Line line, uint64_t beforeEvent);
  void acknowledge(uint64_t thread);
  size_t recentOf(const std::vector<std::pair<Line, const Stores*>>& latestFirst) const;
  LineData after(Line line, const Stores& stores, size_t count) const;

  const History& history_;
  const Domain domain_;
  const uint64_t seed_;
  LineStore durable_;
  ExpectedState expected_;
  std::map<Line, Stores> unfenced_;
  std::array<std::vector<std::pair<Line, uint64_t>>, kMaxCores> flushes_;
  size_t next_ = 0;
  uint64_t point_ = 0, digest_ = 0;
};

}  // namespace sspsim::engine
