#include "engine/crash/hardware/search.h"

#include <algorithm>

#include "engine/crash/hardware/replayer.h"
#include "engine/sim/recovery_time.h"

namespace sspsim::engine {
namespace {

// One point in this many has its recovery cut as well, and one in this many has it timed.
constexpr uint64_t kRecoveryCutEvery = 4, kTimedEvery = 64;
// A chain has this many cuts. A later run is followed this far: what a crash left behind meets the
// first new writes, so those points get many more subsets.
constexpr size_t kChainCuts = 3;
constexpr uint64_t kChainPoints = 400, kChainSubsets = 32;

class Search {
 public:
  Search(const Guest& guest, const DesignInfo& design, const Settings& settings,
         const SearchOptions& options, const SearchProgress& progress)
      : guest_(guest),
        settings_(settings),
        options_(options),
        progress_(progress),
        design_(options.fault != nullptr ? options.fault->plantedIn(design.parts) : design.parts),
        random_(settings[kSeed]) {}

  SearchReport run() {
    if (options_.only.empty()) {
      searchRun({}, {});
    } else {
      replay();
    }
    return std::move(report_);
  }

 private:
  // A state from which a chain may go on.
  struct Start {
    uint64_t rank;
    Cut cut;
    bool operator<(const Start& other) const { return rank < other.rank; }
  };

  Trace record(const std::vector<Cut>& before, Boot boot) {
    Guest guest = guest_;
    if (!before.empty()) guest.streams = guest.streams.forRestart();
    Simulation simulation(guest, {design_}, settings_, std::move(boot));
    if (const Fault* fault = options_.fault) {
      if (fault->planting.tamper != nullptr)
        fault->planting.tamper(simulation.get<Machine>().hardware());
      if (fault->planting.keepsOldCopies) simulation.get<Machine>().keepOldCopies();
    }
    Trace trace;
    Recorder recorder(simulation.get<Machine>(), simulation.get<HeapView>(), trace,
                      before.empty() ? 0 : kChainPoints);
    const Done start = [&] { recorder.start(simulation.get<LogicalHeap>().copy()); };
    start();
    simulation.get<UntimedSetup>().onFormatted(start);
    try {
      const Outcome outcome = simulation.run(
          [this](bool, uint64_t instructions, uint64_t) { progress_(false, instructions, 0); });
      recorder.exited();
      if (outcome.exitStatus != 0) throw GuestExited(outcome.exitStatus);
      if (before.empty()) report_.stats = outcome.stats.byName();
    } catch (const PowerLost&) {
      return trace;
    } catch (const CheckFailed& error) {
      report_.addViolation(before, {0, 0}, "in checking mode", error.what());
    } catch (const RunFailed& error) {
      if (before.empty()) throw;
      report_.chainFailures.emplace_back(error.what());
    }
    return trace;
  }

  Replayer::Verdict check(Replayer& replayer, const std::vector<Cut>& before, Cut cut) {
    const bool first = cut.subset == 0;
    const bool timed = first && (timeNext_++ % kTimedEvery == 0);
    Replayer::Verdict verdict =
        replayer.cut(cut.subset, first && mix(cut.point) % kRecoveryCutEvery == 0, timed);
    report_.states += verdict.recoveryWasCut ? 2 : 1;
    report_.recoveryCuts += verdict.recoveryWasCut ? 1 : 0;
    if (timed) timeRecoveryOf(replayer);
    if (const auto& mismatch = verdict.mismatch) {
      report_.addViolation(
          before, cut,
          "cycle " + std::to_string(replayer.point().value) + " (" + replayer.kindOfPoint() + ")",
          mismatch->what, [&] { return replayer.describeWrites(mismatch->line); });
    }
    if (report_.states % 1024 < 2) progress_(true, report_.points, total_);
    return verdict;
  }

  void timeRecoveryOf(const Replayer& replayer) {
    const std::vector<Overlay::Step>& steps = replayer.recoverySteps();
    const Cycle cycles = timeRecovery(steps, settings_);
    ++report_.recoveries;
    report_.recoveryCycles += cycles;
    report_.longestRecovery = std::max(report_.longestRecovery, cycles);
    report_.recoveryWrites +=
        std::count_if(steps.begin(), steps.end(),
                      [](const Overlay::Step& step) { return step.kind == Overlay::Step::kWrite; });
  }

  void searchRun(const std::vector<Cut>& before, Boot boot) {
    const bool chained = !before.empty();
    const Trace trace = record(before, std::move(boot));
    const uint64_t points = trace.points;
    uint64_t wanted = chained || options_.points == 0 ? points : std::min(points, options_.points);
    if (!chained) {
      report_.pointsInRun = points;
      total_ = wanted;
    }
    const size_t chains = chained ? (before.size() + 1 < kChainCuts ? 1 : 0) : options_.chains;
    std::vector<Start> starts;  // A heap, with the worst on top.

    Replayer replayer(trace, design_, settings_);
    for (uint64_t point = 1; wanted > 0; ++point) {
      // Each set of `wanted` points is as likely as any other.
      if (random_.below(points - point + 1) >= wanted) continue;
      --wanted;
      replayer.seek(point);
      ++(chained ? report_.chainPoints : report_.points);
      if (!chained) ++report_.pointsByKind[replayer.kindOfPoint()];
      const uint64_t subsets =
          chained && point <= kChainPoints / 8 ? kChainSubsets : options_.subsets;
      for (uint64_t subset = 0; subset < (replayer.anyInFlight() ? subsets : 1); ++subset) {
        const Replayer::Verdict verdict = check(replayer, before, {point, subset});
        if (verdict.mismatch) continue;
        // A torn record is what recovery has most to clear up after.
        starts.push_back(
            {random_.next() >> 1 | uint64_t{!verdict.toreMetadata} << 63, {point, subset}});
        std::push_heap(starts.begin(), starts.end());
        if (starts.size() > chains) {
          std::pop_heap(starts.begin(), starts.end());
          starts.pop_back();
        }
      }
    }
    runChains(trace, before, starts);
  }

  void runChains(const Trace& trace, const std::vector<Cut>& before, std::vector<Start> starts) {
    if (starts.empty()) return;
    std::sort(starts.begin(), starts.end(), [](const Start& a, const Start& b) {
      return std::pair(a.cut.point, a.cut.subset) < std::pair(b.cut.point, b.cut.subset);
    });
    Replayer replayer(trace, design_, settings_);
    for (const Start& start : starts) {
      replayer.seek(start.cut.point);
      std::vector<Cut> cuts = before;
      cuts.push_back(start.cut);
      report_.chains += before.empty() ? 1 : 0;
      searchRun(cuts, bootCrashed(replayer.crashedBytes(start.cut.subset), design_, settings_, 0));
    }
  }

  void replay() {
    std::vector<Cut> before;
    Boot boot;
    for (const Cut& cut : options_.only) {
      const Trace trace = record(before, std::exchange(boot, {}));
      if (before.empty()) report_.pointsInRun = trace.points;
      if (cut.point == 0) return;
      if (cut.point > trace.points) {
        throw BadInput("there is no point " + std::to_string(cut.point) + ": that run has " +
                       std::to_string(trace.points) + ". Replay with the same program and flags");
      }
      Replayer replayer(trace, design_, settings_);
      replayer.seek(cut.point);
      if (&cut == &options_.only.back()) {
        report_.points = total_ = 1;
        ++report_.pointsByKind[replayer.kindOfPoint()];
        check(replayer, before, cut);
      } else {
        boot = bootCrashed(replayer.crashedBytes(cut.subset), design_, settings_, 0);
        before.push_back(cut);
      }
    }
  }

  const Guest& guest_;
  const Settings& settings_;
  const SearchOptions& options_;
  const SearchProgress& progress_;
  const DesignInfo::Parts design_;
  Random random_;
  SearchReport report_;
  uint64_t total_ = 0, timeNext_ = 0;
};

}  // namespace

SearchReport searchByReplaying(const Guest& guest, const DesignInfo& design,
                               const Settings& settings, const SearchOptions& options,
                               const SearchProgress& progress) {
  return Search(guest, design, settings, options, progress).run();
}

}  // namespace sspsim::engine
