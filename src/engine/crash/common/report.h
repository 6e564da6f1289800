// What a crash search is asked for, and what it finds.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "engine/sim/simulation.h"
#include "persist/faults.h"

namespace sspsim::engine {

// One cut. A list of them is a chain: each but the last is recovered from, and the guest run on.
struct Cut {
  uint64_t point, subset;
};

struct SearchOptions {
  uint64_t points = 0;  // Zero for all.
  uint64_t subsets = 1;
  uint64_t chains = 0;
  std::vector<Cut> only;  // If given, the one state to check.
  const Fault* fault = nullptr;
};

struct Violation {
  std::vector<Cut> cuts;  // The last one's point is 0 if checking mode stopped that run.
  std::string where, what;
  std::vector<std::string> writes;
};

struct SearchReport {
  static constexpr size_t kMostExamples = 5;

  // `writes` is called only for a violation that is kept as an example.
  void addViolation(std::vector<Cut> cuts, Cut last, std::string where, std::string what,
                    const std::function<std::vector<std::string>()>& writes = nullptr) {
    ++violations;
    if (examples.size() == kMostExamples) return;
    cuts.push_back(last);
    examples.push_back({std::move(cuts), std::move(where), std::move(what),
                        writes ? writes() : std::vector<std::string>()});
  }

  uint64_t pointsInRun = 0, points = 0, states = 0, violations = 0;
  uint64_t recoveryCuts = 0, chains = 0, chainPoints = 0;
  std::map<std::string, uint64_t> pointsByKind;
  std::vector<Violation> examples;
  // Guests that would not go on from a recovered heap, which need not be the design's fault.
  std::vector<std::string> chainFailures;
  // Over a sample of the states.
  uint64_t recoveries = 0, recoveryCycles = 0, longestRecovery = 0, recoveryWrites = 0;
  std::map<std::string, uint64_t> stats;  // Of the first run, which is not cut.
};

// `searching` is false while a run is recorded; then `done` counts its instructions.
using SearchProgress = std::function<void(bool searching, uint64_t done, uint64_t total)>;

}  // namespace sspsim::engine
