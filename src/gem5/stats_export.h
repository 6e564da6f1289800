#pragma once

#include <deque>
#include <map>
#include <string>

#include "base/statistics.hh"
#include "gem5/regions.h"

namespace sspsim::gem5_host {

// Shows the hardware's stats among gem5's, and resets and dumps all of them at a region's edges.
class StatsExport {
 public:
  // Why a dump was made. The Python package picks a run's result by it.
  enum class Dump : uint8_t { kAskedFor, kRegionEnd, kRunEnd };

  StatsExport(gem5::statistics::Group& owner, Regions& regions);

  // No reset clears these.
  void recovered(uint64_t writes, Cycle cycles);

  // The hardware's own stats stay as they are.
  void resetGem5s();
  void dump(Dump cause);

  // For gem5's calls, whoever asked for the reset or the dump.
  void beingReset();
  void beingDumped();

 private:
  gem5::statistics::Value& add(const std::string& name, const std::string& meaning);

  gem5::statistics::Group& owner_;
  Regions& regions_;
  std::map<std::string, uint64_t> dumped_;
  std::deque<gem5::statistics::Value> values_;
  uint64_t recoveryWrites_ = 0, recoveryCycles_ = 0, resets_ = 0, lateResets_ = 0;
  Dump cause_ = Dump::kAskedFor;
  bool resettingGem5s_ = false;
};

// The digest of sspsim's sources that this gem5 was built from.
std::string sourcesDigest();

}  // namespace sspsim::gem5_host
