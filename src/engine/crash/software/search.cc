#include "engine/crash/software/search.h"

#include <algorithm>

#include "engine/crash/software/inspection.h"
#include "engine/crash/software/recorder.h"
#include "engine/crash/software/replayer.h"

namespace sspsim::engine {
namespace {

constexpr uint64_t kTimedEvery = 64, kMostPoints = 100000;
// A chain's second run is followed this far past its recovery. A restart is dear, so only a few
// points are tried: as many in the recovery as after it.
constexpr uint64_t kChainPoints = 40, kChainSample = 5;
// A restart that runs more, besides this much for each event of the run, is in an endless loop.
constexpr uint64_t kSpareInstructions = 300000000, kInstructionsPerEvent = 5000;

class Search {
 public:
  Search(const Guest& guest, const DesignInfo& design, const Settings& settings,
         const SearchOptions& options, const SearchProgress& progress)
      : options_(options),
        progress_(progress),
        restart_{guest,
                 design,
                 settings,
                 options.fault != nullptr ? options.fault->name : "",
                 kSpareInstructions,
                 [this] { progress_(true, report_.points, total_); }},
        random_(settings[kSeed]) {}

  SearchReport run() {
    const History history = record({}, {});
    report_.pointsInRun = history.points;
    restart_.mostInstructions += kInstructionsPerEvent * history.events.size();
    if (options_.only.empty()) {
      const uint64_t wanted = options_.points != 0 ? options_.points : history.points;
      if (std::min(wanted, history.points) > kMostPoints) {
        throw BadInput("the run has " + std::to_string(history.points) +
                       " points, and a software design is restarted at no more than " +
                       std::to_string(kMostPoints) + ": give --points N, or lower --tx");
      }
      const std::vector<uint64_t> points = sample(0, history.points, wanted);
      total_ = points.size();
      runChains(history, search(history, {}, points));
    } else {
      total_ = 1;
      replay(history, {});
    }
    return std::move(report_);
  }

 private:
  // `history` holds what recovery from an earlier crash must show, and `nvram` its bytes.
  History record(const std::vector<Cut>& before, History history) {
    const bool chained = !before.empty();
    Guest guest = restart_.guest;
    if (chained) guest.streams = guest.streams.forRestart();
    Boot boot;
    boot.nvram = std::move(history.nvram);
    boot.recovered = chained;
    Simulation simulation(guest, System::of(restart_.design), restart_.settings, std::move(boot));
    simulation.get<Notes>().plantFault(restart_.fault);
    HistoryRecorder recorder(simulation, history, chained ? kChainPoints : 0);
    try {
      const Outcome outcome = simulation.run(
          [this](bool, uint64_t instructions, uint64_t) { progress_(false, instructions, 0); });
      if (outcome.exitStatus != 0) throw GuestExited(outcome.exitStatus);
      recorder.exited();
      if (!chained) report_.stats = outcome.stats.byName();
    } catch (const PowerLost&) {
      return history;
    } catch (const StaleRead& error) {
      report_.addViolation(before, {0, 0}, "before any cut", error.what());
    } catch (const CheckFailed& error) {
      report_.addViolation(before, {0, 0}, "in checking mode", error.what());
    } catch (const RunFailed& error) {
      if (!chained) throw;
      report_.chainFailures.emplace_back(error.what());
    }
    return history;
  }

  // In order. Each set of `wanted` points after `first` is as likely as any other.
  std::vector<uint64_t> sample(uint64_t first, uint64_t last, uint64_t wanted) {
    std::vector<uint64_t> points;
    for (uint64_t point = first + 1; point <= last; ++point) {
      if (random_.below(last - point + 1) < wanted - points.size()) points.push_back(point);
    }
    return points;
  }

  bool seek(HistoryReplayer& replayer, const std::vector<Cut>& before, uint64_t point) {
    try {
      replayer.seek(point);
    } catch (const CheckFailed& error) {
      report_.addViolation(before, {point, 0}, "before any cut", error.what());
      return false;
    }
    ++(before.empty() ? report_.points : report_.chainPoints);
    if (before.empty()) ++report_.pointsByKind[replayer.kindOfPoint()];
    return true;
  }

  // Whether recovery left what was expected.
  bool check(const HistoryReplayer& replayer, const HistoryReplayer::State& state,
             const std::vector<Cut>& before, Cut cut) {
    const bool timed = report_.states++ % kTimedEvery == 0;
    const InspectionResult result =
        inspect(restart_, replayer.bytesOf(state), replayer.expected(), timed);
    restart_.poll();
    if (timed && result.violation.empty()) {
      ++report_.recoveries;
      report_.recoveryCycles += result.recovery.cycles;
      report_.recoveryWrites += result.recovery.writes;
      report_.longestRecovery = std::max(report_.longestRecovery, result.recovery.cycles);
    }
    if (result.violation.empty()) return true;
    report_.addViolation(
        before, cut,
        "cycle " + std::to_string(replayer.cycle()) + " (" + replayer.kindOfPoint() + ")",
        result.violation, [&] { return state.description; });
    return false;
  }

  // Returns the good states, from which a chain may go on. None is checked twice.
  std::vector<Cut> search(const History& history, const std::vector<Cut>& before,
                          const std::vector<uint64_t>& points) {
    std::vector<Cut> good;
    FlatMap<uint64_t, bool> seen;
    HistoryReplayer replayer(history, restart_.settings);
    for (const uint64_t point : points) {
      if (!seek(replayer, before, point)) break;
      for (uint64_t subset = 0; subset < (replayer.anyUnfenced() ? options_.subsets : 1);
           ++subset) {
        const HistoryReplayer::State state = replayer.cut(subset);
        if (std::exchange(seen[state.digest >> 1], true)) continue;
        report_.recoveryCuts += point <= history.recoveryPoints ? 1 : 0;
        if (check(replayer, state, before, {point, subset})) good.push_back({point, subset});
      }
    }
    return good;
  }

  // Runs the program again on a crashed state. Empty if that state is a violation.
  std::optional<History> restartFrom(const HistoryReplayer& replayer,
                                     const std::vector<Cut>& cuts) {
    const HistoryReplayer::State state = replayer.cut(cuts.back().subset);
    InspectionResult result =
        inspect(restart_, replayer.bytesOf(state), replayer.expected(), false);
    if (!result.violation.empty()) return std::nullopt;
    History start;
    start.nvram = replayer.bytesOf(state);
    start.expected = replayer.expected();
    start.expected.objects = std::move(result.objects);
    start.recovered = std::move(result.contents);
    return record(cuts, std::move(start));
  }

  void runChains(const History& history, const std::vector<Cut>& good) {
    HistoryReplayer replayer(history, restart_.settings);
    for (const uint64_t chosen : sample(0, good.size(), options_.chains)) {
      const Cut cut = good[chosen - 1];
      replayer.seek(cut.point);
      const std::optional<History> next = restartFrom(replayer, {cut});
      if (!next) continue;
      ++report_.chains;
      std::vector<uint64_t> points = sample(0, next->recoveryPoints, kChainSample);
      for (const uint64_t point : sample(next->recoveryPoints, next->points, kChainSample)) {
        points.push_back(point);
      }
      search(*next, {cut}, points);
    }
  }

  void replay(const History& history, std::vector<Cut> before) {
    const Cut cut = options_.only[before.size()];
    if (cut.point == 0) return;
    if (cut.point > history.points) {
      throw BadInput("there is no point " + std::to_string(cut.point) + ": that run has " +
                     std::to_string(history.points) + ". Replay with the same program and flags");
    }
    HistoryReplayer replayer(history, restart_.settings);
    if (!seek(replayer, before, cut.point)) return;
    if (before.size() + 1 < options_.only.size()) {
      std::vector<Cut> cuts = before;
      cuts.push_back(cut);
      if (const std::optional<History> next = restartFrom(replayer, cuts)) {
        replay(*next, cuts);
        return;
      }
    }
    check(replayer, replayer.cut(cut.subset), before, cut);
  }

  const SearchOptions& options_;
  const SearchProgress& progress_;
  Restart restart_;
  Random random_;
  SearchReport report_;
  uint64_t total_ = 0;
};

}  // namespace

SearchReport searchByRestarting(const Guest& guest, const DesignInfo& design,
                                const Settings& settings, const SearchOptions& options,
                                const SearchProgress& progress) {
  return Search(guest, design, settings, options, progress).run();
}

}  // namespace sspsim::engine
