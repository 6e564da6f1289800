// What a crash search is asked for, and what it finds.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/sim/code_map.h"
#include "engine/sim/simulation.h"
#include "persist/faults.h"

namespace sspsim::engine {

// One cut. A list of them is a chain: each but the last is recovered from, and the guest run on.
struct Cut {
  bool operator<(const Cut& other) const {
    return std::pair(point, subset) < std::pair(other.point, other.subset);
  }

  uint64_t point, subset;
};

struct SearchOptions {
  static constexpr uint64_t kAllPoints = ~uint64_t{0};

  // Where either of these is empty, each search has a default of its own.
  std::optional<uint64_t> points, subsets;
  uint64_t chains = 0;
  unsigned jobs = 1;
  const Fault* fault = nullptr;
  std::string image;               // What the run starts from, if anything.
  std::optional<Command> checker;  // What is restarted to judge a state, if anything.

  std::optional<uint64_t> mostInstructions;  // Of a restart that has not hung.

  std::vector<Cut> only;     // If given, the one state to check.
  bool onlyProgram = false;  // It is one of the checker's states, not of the design's oracle.
  std::string saveAs;        // Where its image goes, if anywhere.
};

enum class SearchPhase : uint8_t { kRecording, kOracle, kRestarting };
// It counts instructions while a run is recorded, and then points. It may throw, to end the search.
using SearchProgress = std::function<void(SearchPhase phase, uint64_t done, uint64_t total)>;

struct SearchRequest {
  Boot boot() const {
    return options.image.empty() ? Boot{} : bootImage(options.image, design, settings, 0);
  }
  Simulation::Progress whileRecording() const {
    return [this](Simulation::Phase, uint64_t instructions, uint64_t) {
      progress(SearchPhase::kRecording, instructions, 0);
    };
  }
  // A chain's run is followed no further than this, since it may hang on the heap that it was
  // given.
  static uint64_t instructionsAfter(uint64_t firstRun) { return 10000000 + 2 * firstRun; }
  // Throws BadInput unless a run of so many points has the cut's.
  static void requirePoint(Cut cut, uint64_t points) {
    if (cut.point <= points) return;
    throw BadInput("there is no point " + std::to_string(cut.point) + ": that run has " +
                   std::to_string(points) + ". Replay with the same program and flags");
  }

  Guest guest;
  const DesignInfo& design;
  Settings settings;
  SearchOptions options;
  SearchProgress progress;
};

// Why a restart failed.
struct Blame {
  Backtrace cutAt;
  // A store that did not survive, without whose loss the restart passes. There is none if it fails
  // even with every store so far.
  Backtrace lost;
  std::string whyLost;
  Backtrace early;  // The latest store that did survive and was read, if it came after that one.
  Backtrace read;   // Of the first of those two that there is.
  std::string output;
};

struct Violation {
  std::vector<Cut> cuts;  // The last one's point is 0 if that run failed with no cut of its own.
  std::string where, what;
  std::vector<std::string> writes{};
  uint64_t states = 1;  // With this cause.
  Blame blame{};
};

// Of one judge: the design's oracle, or the program.
struct SearchReport {
  static Violation ofRun(std::vector<Cut> before, std::string where, std::string what) {
    before.push_back({0, 0});
    return {std::move(before), std::move(where), std::move(what)};
  }
  void add(Violation violation) {
    violations += violation.states;
    examples.push_back(std::move(violation));
  }

  uint64_t pointsInRun = 0, points = 0, states = 0, violations = 0;
  uint64_t unfinishedPoints = 0;  // They had more states than were tried.
  uint64_t recoveryCuts = 0, chains = 0, chainPoints = 0;
  std::map<std::string, uint64_t> pointsByKind;
  std::vector<Violation> examples;
  // Guests that would not go on from a recovered heap, which is not the design's fault.
  std::vector<Violation> chainFailures;
  // Over a sample of the states.
  uint64_t recoveries = 0, recoveryCycles = 0, longestRecovery = 0, recoveryWrites = 0;
  std::map<std::string, uint64_t> stats;  // Of the first run, which is not cut.
};

struct Advice {
  enum class Kind : uint8_t { kNeverDurable, kNeedlessFlush, kNeedlessFence, kDramPointer };

  Kind kind;
  Backtrace site;
  uint64_t count, executions;
};

struct Findings {
  std::optional<SearchReport> design, program;  // Each is empty if that judge was not asked.
  std::string unchecked;                        // Why a checker was not.
  bool runsAgain = false;  // The checker passes twice in a row on the clean heap.
  std::vector<Advice> advice;
  std::map<std::string, uint64_t> stats;
};

}  // namespace sspsim::engine
