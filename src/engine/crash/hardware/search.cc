#include "engine/crash/hardware/search.h"

#include <algorithm>

#include "engine/crash/common/processes.h"
#include "engine/crash/common/sampling.h"
#include "engine/crash/hardware/replayer.h"
#include "engine/sim/recovery_time.h"

namespace sspsim::engine {
namespace {

constexpr uint64_t kUsualSubsets = 4;
constexpr size_t kMostExamples = 5, kPointsPerRun = 256;
// One point in this many has its recovery cut as well, and one in this many has it timed.
constexpr uint64_t kRecoveryCutEvery = 4, kTimedEvery = 64;
// A chain has this many cuts. A later run is followed this far: what a crash left behind meets the
// first new writes, so those points get many more subsets.
constexpr size_t kChainCuts = 3;
constexpr uint64_t kChainPoints = 400, kChainSubsets = 32;

// What one process has found, in its share of a run's points.
struct Share {
  struct Counts {
    uint64_t states, violations, recoveryCuts;
    uint64_t recoveries, recoveryCycles, longestRecovery, recoveryWrites;
  };
  // The best state that a part of the run has for a chain to go on from.
  struct Start {
    uint64_t rank = ~uint64_t{0};
    Cut cut{0, 0};
  };

  Counts counts{};
  std::vector<Cut> violations;  // The first few.
  std::vector<Start> starts;
};

class Search {
 public:
  explicit Search(const SearchRequest& request)
      : request_(request),
        settings_(request.settings),
        options_(request.options),
        design_(options_.fault != nullptr ? options_.fault->plantedIn(request.design.parts)
                                          : request.design.parts) {}

  SearchReport run() {
    if (options_.only.empty()) {
      searchRun({}, request_.boot());
    } else {
      replay();
    }
    return std::move(report_);
  }

 private:
  Trace record(const std::vector<Cut>& before, Boot boot) {
    Guest guest = request_.guest;
    if (!before.empty()) guest.streams = guest.streams.forRestart();
    Simulation simulation(guest, {design_}, settings_, std::move(boot));
    if (const Fault* fault = options_.fault) {
      if (fault->planting.tamper != nullptr)
        fault->planting.tamper(simulation.get<Machine>().hardware());
      if (fault->planting.keepsOldCopies) simulation.get<Machine>().keepOldCopies();
    }
    if (!before.empty()) simulation.losePowerAfter(SearchRequest::instructionsAfter(instructions_));
    Trace trace;
    Recorder recorder(simulation.get<Machine>(), simulation.get<HeapView>(), trace,
                      before.empty() ? 0 : kChainPoints);
    const Done start = [&] { recorder.start(simulation.get<LogicalHeap>().contents().copy()); };
    start();
    simulation.get<UntimedSetup>().onFormatted(start);
    try {
      const Outcome outcome = simulation.run(request_.whileRecording());
      recorder.exited();
      if (outcome.exitStatus != 0) throw GuestExited(outcome.exitStatus, outcome.refusedWrite);
      if (before.empty()) report_.stats = outcome.stats.byName();
    } catch (const PowerLost&) {
      return trace;
    } catch (const CheckFailed& error) {
      report_.add(SearchReport::ofRun(before, "in checking mode", error.what()));
    } catch (const RunFailed& error) {
      if (before.empty()) throw;
      report_.chainFailures.push_back(
          SearchReport::ofRun(before, "in a run on a recovered heap", error.what()));
    }
    if (before.empty()) {
      report_.pointsInRun = trace.points();
      instructions_ = simulation.get<GuestClock>().instructions();
    }
    return trace;
  }

  static Replayer::Verdict judge(Replayer& replayer, Cut cut, bool timed) {
    return replayer.cut(cut.subset, cut.subset == 0 && mix(cut.point) % kRecoveryCutEvery == 0,
                        timed);
  }

  Replayer::Verdict check(Replayer& replayer, Cut cut, bool timed, Share& share) const {
    const Replayer::Verdict verdict = judge(replayer, cut, timed);
    Share::Counts& counts = share.counts;
    counts.states += verdict.recoveryWasCut ? 2 : 1;
    counts.recoveryCuts += verdict.recoveryWasCut ? 1 : 0;
    if (verdict.mismatch && ++counts.violations <= kMostExamples) share.violations.push_back(cut);
    if (!timed) return verdict;
    const std::vector<Overlay::Step>& steps = replayer.recoverySteps();
    const Cycle cycles = timeRecovery(steps, settings_);
    ++counts.recoveries;
    counts.recoveryCycles += cycles;
    counts.longestRecovery = std::max(counts.longestRecovery, cycles);
    counts.recoveryWrites +=
        std::count_if(steps.begin(), steps.end(),
                      [](const Overlay::Step& step) { return step.kind == Overlay::Step::kWrite; });
    return verdict;
  }

  void checkPoint(Replayer& replayer, const std::vector<uint64_t>& points, size_t index,
                  bool chained, Share& share) const {
    const uint64_t point = points[index];
    replayer.seek(point);
    const uint64_t subsets = chained && point <= kChainPoints / 8
                                 ? kChainSubsets
                                 : options_.subsets.value_or(kUsualSubsets);
    for (uint64_t subset = 0; subset < (replayer.anyInFlight() ? subsets : 1); ++subset) {
      const Replayer::Verdict verdict =
          check(replayer, {point, subset}, subset == 0 && index % kTimedEvery == 0, share);
      if (verdict.mismatch || share.starts.empty()) continue;
      // A torn record is what recovery has most to clear up after.
      const uint64_t rank = mix(mix(mix(settings_[kSeed]) ^ point) ^ subset) >> 2 |
                            uint64_t{!verdict.toreMetadata} << 63;
      Share::Start& best = share.starts[index * share.starts.size() / points.size()];
      if (rank < best.rank) best = {rank, {point, subset}};
    }
  }

  void count(const Share::Counts& counts) {
    report_.states += counts.states;
    report_.violations += counts.violations;
    report_.recoveryCuts += counts.recoveryCuts;
    report_.recoveries += counts.recoveries;
    report_.recoveryCycles += counts.recoveryCycles;
    report_.longestRecovery = std::max(report_.longestRecovery, counts.longestRecovery);
    report_.recoveryWrites += counts.recoveryWrites;
  }

  // Each is checked again here, so that its words do not depend on which process found it.
  void describe(const Trace& trace, const std::vector<Cut>& before, std::vector<Cut> violations) {
    if (violations.empty() || report_.examples.size() >= kMostExamples) return;
    std::sort(violations.begin(), violations.end());
    Replayer replayer(trace, design_, settings_);
    for (const Cut cut : violations) {
      replayer.seek(cut.point);
      const std::optional<Oracle::Mismatch> mismatch = judge(replayer, cut, false).mismatch;
      if (!mismatch || report_.examples.size() == kMostExamples) continue;
      std::vector<Cut> cuts = before;
      cuts.push_back(cut);
      const Trace::Event& point = trace.point(cut.point);
      report_.examples.push_back(
          {cuts, "cycle " + std::to_string(point.value) + " (" + Trace::nameOfPoint(point) + ")",
           mismatch->what, replayer.describeWrites(mismatch->line)});
    }
  }

  std::vector<uint64_t> choosePoints(const Trace& trace, bool chained) {
    std::vector<uint64_t> points = pointsBetween(0, trace.points());
    if (chained) {
      report_.chainPoints += points.size();
      return points;
    }
    Random random(settings_[kSeed]);
    points =
        spreadOverSites(std::move(points), options_.points.value_or(SearchOptions::kAllPoints),
                        random, [&](uint64_t point) {
                          return raw(trace.point(point).kind) << 8 | raw(trace.point(point).cause);
                        });
    report_.points = points.size();
    for (const uint64_t point : points)
      ++report_.pointsByKind[Trace::nameOfPoint(trace.point(point))];
    return points;
  }

  void searchRun(const std::vector<Cut>& before, Boot boot) {
    const bool chained = !before.empty();
    const Trace trace = record(before, std::move(boot));
    const std::vector<uint64_t> points = choosePoints(trace, chained);
    Replayer replayer(trace, design_, settings_);
    Share all;
    all.starts.resize(chained ? (before.size() + 1 < kChainCuts ? 1 : 0) : options_.chains);

    SharedWork work(points.size(), kPointsPerRun);
    const auto checkShare = [&] {
      while (const std::optional<SharedWork::Run> run = work.take()) {
        for (size_t index = run->first; index < run->end; ++index, work.finishOne()) {
          checkPoint(replayer, points, index, chained, all);
        }
      }
      return Message().put(all.counts, all.violations, all.starts);
    };
    const auto progress = [&](uint64_t done) {
      request_.progress(SearchPhase::kOracle, chained ? report_.points : done, report_.points);
    };
    for (Message& answer : work.share(options_.jobs, checkShare, progress)) {
      Share share;
      answer.take(share.counts, share.violations, share.starts);
      count(share.counts);
      all.violations.insert(all.violations.end(), share.violations.begin(), share.violations.end());
      for (size_t i = 0; i < all.starts.size(); ++i) {
        if (share.starts[i].rank < all.starts[i].rank) all.starts[i] = share.starts[i];
      }
    }
    describe(trace, before, all.violations);

    for (const Share::Start& start : all.starts) {
      if (start.cut.point == 0) continue;
      replayer.seek(start.cut.point);
      std::vector<Cut> cuts = before;
      cuts.push_back(start.cut);
      report_.chains += chained ? 0 : 1;
      searchRun(cuts, bootCrashed(replayer.crashedBytes(start.cut.subset), design_, settings_, 0));
    }
  }

  void replay() {
    std::vector<Cut> before;
    Boot boot = request_.boot();
    for (const Cut& cut : options_.only) {
      const Trace trace = record(before, std::exchange(boot, {}));
      if (cut.point == 0) return;
      SearchRequest::requirePoint(cut, trace.points());
      Replayer replayer(trace, design_, settings_);
      replayer.seek(cut.point);
      LineStore bytes = replayer.crashedBytes(cut.subset);
      if (!options_.saveAs.empty()) {
        saveCrashedImage({options_.saveAs, request_.guest.binary}, bytes, request_.design,
                         settings_);
      }
      if (&cut == &options_.only.back()) {
        report_.points = 1;
        ++report_.pointsByKind[Trace::nameOfPoint(trace.point(cut.point))];
        Share share;
        check(replayer, cut, true, share);
        count(share.counts);
        describe(trace, before, share.violations);
      } else {
        boot = bootCrashed(std::move(bytes), design_, settings_, 0);
        before.push_back(cut);
      }
    }
  }

  const SearchRequest& request_;
  const Settings& settings_;
  const SearchOptions& options_;
  const DesignInfo::Parts design_;
  SearchReport report_;
  uint64_t instructions_ = 0;  // Of the first run.
};

}  // namespace

SearchReport searchHardware(const SearchRequest& request) { return Search(request).run(); }

}  // namespace sspsim::engine
