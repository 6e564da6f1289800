#pragma once

#include <chrono>

#include "engine/core/cores.h"
#include "engine/os/module.h"

namespace sspsim::engine {

// Keeps the stats of what lies between ROI_BEGIN and ROI_END. Several regions add up, and a guest
// that marks none is measured whole.
class MeasuredRegion {
 public:
  MeasuredRegion(Stats& stats, Machine& machine, const Cores& cores, KernelModule& modules)
      : stats_(stats), machine_(machine), cores_(cores), modules_(modules) {}

  bool isOpen() const { return state_ == State::kOpen; }
  // If not, what happens now is counted.
  bool isClosed() const { return state_ == State::kClosed; }
  void startRun() { hostStart_ = Clock::now(); }
  void open(Cycle time);
  // Forgets what has been counted since it began.
  void restart(Cycle time);
  void close(Cycle time);
  // The same at a power cut, when the hardware finishes nothing.
  void closeAtCut();

  const Stats& measured() const { return measured_; }
  double hostSeconds() const { return hostSeconds_; }

 private:
  using Clock = std::chrono::steady_clock;
  enum class State : uint8_t { kWholeRun, kOpen, kClosed };

  void waitForIdleHardware(Cycle time);
  void keep(Cycle length);

  Stats& stats_;
  Machine& machine_;
  const Cores& cores_;
  KernelModule& modules_;
  State state_ = State::kWholeRun;
  Stats measured_;
  Cycle start_ = 0;
  Clock::time_point hostStart_;
  double hostSeconds_ = 0;
};

}  // namespace sspsim::engine
