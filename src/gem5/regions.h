#pragma once

#include <chrono>
#include <functional>
#include <utility>

#include "persist/stats.h"
#include "persist/types.h"

namespace sspsim::gem5_host {

// What is measured: the regions of interest added up or, without any, the whole run.
class Regions {
 public:
  struct Reading {
    Cycle cycles;
    uint64_t instructions;
  };

  Regions(Stats& running, std::function<Reading()> read)
      : running_(running), read_(std::move(read)) {}

  bool isOpen() const { return state_ == State::kOpen; }
  bool isClosed() const { return state_ == State::kClosed; }

  // The cores' cycles and instructions count only while the clock runs.
  void startClock();
  void stopClock();
  void open();
  void close();
  // The cycles up to now are not the run's.
  void skipCycles() { start_.cycles = read_().cycles; }
  // Forgets all that was counted, as gem5's own stats do, and counts from now on.
  void reset();

  uint64_t operator[](const Stat& stat) const;
  // With the stats that are worked out from tallies.
  std::map<std::string, uint64_t> byName() const;
  double hostSeconds() const;

 private:
  using Clock = std::chrono::steady_clock;
  enum class State : uint8_t { kWholeRun, kOpen, kClosed };

  Stats& running_;
  const std::function<Reading()> read_;
  State state_ = State::kWholeRun;
  Stats measured_;
  bool clockRuns_ = false;
  Reading start_{};
  double hostSeconds_ = 0;
  Clock::time_point hostStart_ = Clock::now();
};

}  // namespace sspsim::gem5_host
