#pragma once

#include <map>
#include <vector>

#include "engine/crash/restart/point_states.h"
#include "persist/power_cut.h"

namespace sspsim::engine {

// Restarts a guest on the states that x86 allows at the points of a run, and of chains of runs.
class RestartSearch {
 public:
  // `command` is what is restarted. The report gets all that is found.
  RestartSearch(const SearchRequest& request, const Command& command, SearchPhase phase,
                Trial& first, SearchReport& report);

  // What a restart may take before it is sure to be called a hang, unless the user says otherwise.
  static uint64_t longestWork(const History& history);

  // Restarts it on the heap from before the first run, and then on the one from after it. It comes
  // first, since it shows how long a restart may take.
  std::array<Restart, 2> control();
  // After that, it holds the second of them.
  const BootHeap& heap() { return restarter_.heap(); }
  void search(uint64_t chains);
  void replay();

 private:
  // The violations whose culprits have one site.
  struct Cause {
    SiteId site;
    uint64_t states;
    Cut example;
  };
  struct Tally {
    uint64_t states, unfinishedPoints, recoveryCuts, work;
    Cut firstHang;  // Its point is zero if there is none.
  };
  using Causes = std::map<SiteId, Cause>;

  // A search gives up on a restart after this much. Only one that it has given up on gets longer.
  uint64_t patience() const;
  static void merge(Causes& causes, const Cause& cause);
  void searchPoint(Verdicts& verdicts, uint64_t point, Tally& tally, Causes& causes) const;
  // Returns the work that it took.
  uint64_t searchPoints(Trial& trial, const std::vector<uint64_t>& points, Causes& causes);
  std::vector<uint64_t> searchFirstRun(uint64_t lastPoint, Causes& causes);
  Violation describe(Verdicts& verdicts, const History& history, std::vector<Cut> before,
                     uint64_t point, PointStates::Judged judged) const;
  void describe(Trial& trial, const std::vector<Cut>& before, const Causes& causes);
  void timeRecovery(Trial& trial, LineStore heap);
  void timeRecoveries(const std::vector<uint64_t>& points);
  bool wasOnlySlow(Trial& trial);
  void runChain(uint64_t point);

  const SearchRequest& request_;
  const SearchOptions& options_;
  const SearchPhase phase_;
  Trial& first_;
  SearchReport& report_;
  const uint64_t seed_, longestWork_;
  uint64_t subsets_ = 0, done_ = 0, total_ = 0;
  uint64_t usualWork_ = 0;  // Of the longest restart that is known to end.
  std::optional<Cut> firstHang_;
  Random random_;
  Restarter restarter_;
};

}  // namespace sspsim::engine
