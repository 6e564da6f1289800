#include "engine/crash/restart/search.h"

#include <malloc.h>

#include <algorithm>

#include "engine/crash/common/processes.h"
#include "engine/crash/common/sampling.h"
#include "engine/crash/restart/culprit.h"

namespace sspsim::engine {
namespace {

// Unless --subsets is given, a point has this many restarts. The program's, in a short run, have as
// many as some more work allows. A point is left once enough have failed.
constexpr uint64_t kUsualRestarts = 32, kMostUsualRestarts = 1024, kWorkOfShortRun = 1000000000;
constexpr uint64_t kEnoughFailures = 8;
// Besides the restarts at a point, so many states are tried that need none.
constexpr uint64_t kStatesPerRestart = 8, kSpareStates = 256;
// One process takes so many points together, and shares verdicts among them.
constexpr size_t kNeighbours = 8;
constexpr size_t kMostCauses = 24;

// Work is counted in instructions. Unless points are asked for, they are as many as this allows; a
// few come first, to show what one costs.
constexpr uint64_t kWorkToFork = 400000, kUsualWork = 5000000000;
constexpr uint64_t kPilotPoints = 16;
constexpr uint64_t kPatienceWork = 5000000, kPatienceFactor = 10;
constexpr uint64_t kLongestWork = 1000000000, kLongestFactor = 50;

constexpr uint64_t kPointsPerTimed = 64, kMostTimed = 8;
// In a chain's second run: as many points of its recovery as after it.
constexpr uint64_t kChainSample = 5;

// An example in which each line's stores survive in order is the plainer one.
bool isPlainer(Cut one, Cut other) {
  return std::pair(PointStates::isByWord(one.subset), one) <
         std::pair(PointStates::isByWord(other.subset), other);
}

}  // namespace

RestartSearch::RestartSearch(const SearchRequest& request, const Command& command,
                             SearchPhase phase, Trial& first, SearchReport& report)
    : request_(request),
      options_(request.options),
      phase_(phase),
      first_(first),
      report_(report),
      seed_(request.settings[kSeed]),
      longestWork_(options_.mostInstructions.value_or(longestWork(first.history()))),
      random_(seed_),
      restarter_(request, command, first, [this] { request_.progress(phase_, done_, total_); }) {
  report.pointsInRun = first.history().points();
}

uint64_t RestartSearch::longestWork(const History& history) {
  return kLongestWork + kLongestFactor * history.instructions;
}

uint64_t RestartSearch::patience() const {
  return std::min(longestWork_, kPatienceWork + kPatienceFactor * usualWork_);
}

std::array<Restart, 2> RestartSearch::control() {
  const History& history = first_.history();
  StateSpace space(history, restarter_.heap());
  std::array<Restart, 2> controls;
  for (Restart& restart : controls) {
    const bool after = &restart == &controls.back();
    if (after) space.seek(first_.lastPoint());
    first_.seek(after ? first_.lastPoint() : 1);
    restart = restarter_.run(first_, space, {},
                             {longestWork_, std::nullopt, phase_ == SearchPhase::kRestarting});
    if (!restart.hung) usualWork_ = std::max(usualWork_, restart.work);
  }
  return controls;
}

void RestartSearch::merge(Causes& causes, const Cause& cause) {
  const auto [entry, isNew] = causes.emplace(cause.site, cause);
  if (isNew) return;
  entry->second.states += cause.states;
  entry->second.example = std::min(entry->second.example, cause.example, isPlainer);
}

void RestartSearch::searchPoint(Verdicts& verdicts, uint64_t point, Tally& tally,
                                Causes& causes) const {
  verdicts.seek(point);
  PointStates states(verdicts, seed_);
  uint64_t restarts = 0, failures = 0;
  for (uint64_t tried = 0;
       restarts < subsets_ && tried < subsets_ * kStatesPerRestart + kSpareStates; ++tried) {
    std::optional<PointStates::Judged> judged = states.next();
    if (!judged) break;
    const auto& [restart, isNew] = judged->verdict;
    if (!isNew) continue;
    ++restarts;
    tally.work += kWorkToFork + restart->work;
    if (restart->failure.empty()) continue;
    if (restart->hung && tally.firstHang.point == 0) tally.firstHang = {point, judged->subset};
    const Culprit culprit(verdicts, std::move(judged->state), restart);
    merge(causes, {culprit.site(), 1, {point, judged->subset}});
    if (++failures == kEnoughFailures && !options_.subsets) break;
  }
  tally.states += restarts;
  tally.recoveryCuts += point <= verdicts.space().history().recoveryPoints ? restarts : 0;
  tally.unfinishedPoints += failures != 0 || states.finished() ? 0 : 1;
}

uint64_t RestartSearch::searchPoints(Trial& trial, const std::vector<uint64_t>& points,
                                     Causes& causes) {
  const bool chained = &trial != &first_;
  Verdicts verdicts(restarter_, trial, patience());
  malloc_trim(0);  // Each page that is mapped makes every fork slower.
  SharedWork work(points.size(), kNeighbours);
  const auto searchShare = [&] {
    restarter_.stopPolling();
    Tally tally{};
    Causes found;
    while (const std::optional<SharedWork::Run> run = work.take()) {
      verdicts.forget();
      for (size_t index = run->first; index < run->end; ++index, work.finishOne()) {
        searchPoint(verdicts, points[index], tally, found);
      }
    }
    std::vector<Cause> list;
    for (const auto& [site, cause] : found) list.push_back(cause);
    return Message().put(tally, list);
  };
  const auto progress = [&](uint64_t done) {
    request_.progress(phase_, done_ + (chained ? 0 : done), total_);
  };
  uint64_t total = 0;
  for (Message& answer : work.share(options_.jobs, searchShare, progress)) {
    Tally tally{};
    std::vector<Cause> list;
    answer.take(tally, list);
    report_.states += tally.states;
    report_.unfinishedPoints += chained ? 0 : tally.unfinishedPoints;
    report_.recoveryCuts += tally.recoveryCuts;
    total += tally.work;
    if (tally.firstHang.point != 0)
      firstHang_ = std::min(firstHang_.value_or(tally.firstHang), tally.firstHang);
    for (const Cause& cause : list) merge(causes, cause);
  }
  done_ += chained ? 0 : points.size();
  return total;
}

std::vector<uint64_t> RestartSearch::searchFirstRun(uint64_t lastPoint, Causes& causes) {
  const auto choose = [&](std::vector<uint64_t> points, uint64_t wanted) {
    return spreadOverSites(std::move(points), wanted, random_,
                           [&](uint64_t point) { return first_.history().point(point).site; });
  };
  const std::vector<uint64_t> all = pointsBetween(0, lastPoint);
  const uint64_t workOfAll = lastPoint * (kWorkToFork + usualWork_);  // With one restart at each.
  const uint64_t most =
      phase_ == SearchPhase::kRestarting && !options_.points ? kMostUsualRestarts : kUsualRestarts;
  subsets_ =
      options_.subsets.value_or(std::clamp(kWorkOfShortRun / workOfAll, kUsualRestarts, most));
  const bool affordable = subsets_ <= kUsualWork / workOfAll;
  std::vector<uint64_t> points =
      choose(all, options_.points.value_or(affordable ? lastPoint : kPilotPoints));
  total_ = points.size();
  const uint64_t work = searchPoints(first_, points, causes);
  if (options_.points || points.size() == lastPoint) return points;

  std::vector<uint64_t> rest;
  std::set_difference(all.begin(), all.end(), points.begin(), points.end(),
                      std::back_inserter(rest));
  rest =
      choose(std::move(rest), (kUsualWork - std::min(kUsualWork, work)) / (work / points.size()));
  total_ += rest.size();
  searchPoints(first_, rest, causes);
  points.insert(points.end(), rest.begin(), rest.end());
  std::sort(points.begin(), points.end());
  return points;
}

Violation RestartSearch::describe(Verdicts& verdicts, const History& history,
                                  std::vector<Cut> before, uint64_t point,
                                  PointStates::Judged judged) const {
  Violation violation =
      Culprit(verdicts, std::move(judged.state), judged.verdict.restart).describe();
  before.push_back({point, judged.subset});
  violation.cuts = std::move(before);
  violation.where =
      (violation.cuts.size() > 1 ? "in a restart after an earlier cut, at cycle " : "cycle ") +
      std::to_string(history.point(point).value) + " (" + history.nameOfPoint(point) + ")";
  return violation;
}

// The earliest causes are described, since a heap that has once gone wrong fails in many ways.
void RestartSearch::describe(Trial& trial, const std::vector<Cut>& before, const Causes& causes) {
  if (causes.empty()) return;
  std::vector<Cause> ordered;
  for (const auto& [site, cause] : causes) {
    ordered.push_back(cause);
    report_.violations += cause.states;
  }
  std::sort(ordered.begin(), ordered.end(),
            [](const Cause& a, const Cause& b) { return a.example < b.example; });
  Verdicts verdicts(restarter_, trial, patience());
  for (const Cause& cause : ordered) {
    if (report_.examples.size() >= kMostCauses) break;
    verdicts.seek(cause.example.point);
    std::optional<PointStates::Judged> judged =
        PointStates(verdicts, seed_).find(cause.example.subset);
    if (!judged) continue;  // The guest's files have changed.
    report_.examples.push_back(
        describe(verdicts, trial.history(), before, cause.example.point, std::move(*judged)));
    report_.examples.back().states = cause.states;
  }
}

void RestartSearch::timeRecovery(Trial& trial, LineStore heap) {
  const std::optional<RecoveryCost> cost = trial.timeRecovery(std::move(heap));
  if (!cost) return;
  ++report_.recoveries;
  report_.recoveryCycles += cost->cycles;
  report_.recoveryWrites += cost->writes;
  report_.longestRecovery = std::max(report_.longestRecovery, cost->cycles);
}

void RestartSearch::timeRecoveries(const std::vector<uint64_t>& points) {
  Verdicts verdicts(restarter_, first_, patience());
  for (const uint64_t point :
       spreadEvenly(points, std::min(kMostTimed, 1 + points.size() / kPointsPerTimed), random_)) {
    verdicts.seek(point);
    if (verdicts.judge({}).restart->failure.empty())
      timeRecovery(first_, verdicts.space().bytesOf({}));
  }
}

// Gives the first restart that was given up on all the time that any may have. If it then ends, the
// others get longer too, and must be tried again.
bool RestartSearch::wasOnlySlow(Trial& trial) {
  const std::optional<Cut> cut = std::exchange(firstHang_, std::nullopt);
  if (!cut || patience() == longestWork_) return false;
  Verdicts verdicts(restarter_, trial, patience());
  verdicts.seek(cut->point);
  const std::optional<PointStates::Judged> judged = PointStates(verdicts, seed_).find(cut->subset);
  if (!judged) return false;
  const Restart restart = restarter_.run(trial, verdicts.space(), judged->state, {longestWork_});
  if (restart.hung || restart.work <= usualWork_) return false;
  usualWork_ = restart.work;
  return true;
}

void RestartSearch::runChain(uint64_t point) {
  Verdicts verdicts(restarter_, first_, patience());
  verdicts.seek(point);
  PointStates states(verdicts, seed_);
  std::optional<PointStates::Judged> start;
  for (uint64_t left = 1 + random_.below(std::min(subsets_, kUsualRestarts)); left != 0; --left) {
    std::optional<PointStates::Judged> judged = states.next();
    if (judged && judged->verdict.restart->failure.empty()) start = std::move(judged);
  }
  if (!start) return;
  const std::vector<Cut> cuts{{point, start->subset}};
  const std::unique_ptr<Trial> next =
      first_.runOn(verdicts.space().bytesOf(start->state), cuts, report_);
  const History& history = next->history();
  const uint64_t recovery = std::min(history.recoveryPoints, next->lastPoint());
  std::vector<uint64_t> points = spreadEvenly(pointsBetween(0, recovery), kChainSample, random_);
  for (const uint64_t later : spreadEvenly(pointsBetween(recovery, next->lastPoint()),
                                           2 * kChainSample - points.size(), random_)) {
    points.push_back(later);
  }
  ++report_.chains;
  report_.chainPoints += points.size();
  Causes causes;
  do {
    searchPoints(*next, points, causes = {});
  } while (wasOnlySlow(*next));
  describe(*next, cuts, causes);
}

void RestartSearch::search(uint64_t chains) {
  const SearchReport start = report_;
  Causes causes;
  std::vector<uint64_t> points;
  do {
    report_ = start;
    done_ = 0;
    points = searchFirstRun(first_.lastPoint(), causes = {});
  } while (wasOnlySlow(first_));
  report_.points = points.size();
  for (const uint64_t point : points) ++report_.pointsByKind[first_.history().nameOfPoint(point)];
  describe(first_, {}, causes);
  if (phase_ == SearchPhase::kOracle) timeRecoveries(points);
  // A chain would only find the same mistakes again.
  if (report_.violations != 0) return;
  for (const uint64_t point : spreadEvenly(points, chains, random_)) runChain(point);
}

void RestartSearch::replay() {
  std::unique_ptr<Trial> later;
  std::vector<Cut> before;
  for (const Cut& cut : options_.only) {
    if (cut.point == 0) return;
    Trial& trial = later ? *later : first_;
    SearchRequest::requirePoint(cut, trial.lastPoint());
    Verdicts verdicts(restarter_, trial, longestWork_);
    verdicts.seek(cut.point);
    std::optional<PointStates::Judged> judged = PointStates(verdicts, seed_).find(cut.subset);
    if (!judged) {
      throw BadInput("point " + std::to_string(cut.point) + " has no state " +
                     std::to_string(cut.subset) + ". Replay with the same program and flags");
    }
    LineStore heap = verdicts.space().bytesOf(judged->state);
    if (!options_.saveAs.empty()) saveCleanImage({options_.saveAs, request_.guest.binary}, heap);
    const bool passed = judged->verdict.restart->failure.empty();
    if (passed && &cut != &options_.only.back()) {
      before.push_back(cut);
      later = trial.runOn(std::move(heap), before, report_);
      continue;
    }
    report_.points = report_.states = 1;
    ++report_.pointsByKind[trial.history().nameOfPoint(cut.point)];
    if (passed) return timeRecovery(trial, std::move(heap));
    return report_.add(describe(verdicts, trial.history(), before, cut.point, std::move(*judged)));
  }
}

}  // namespace sspsim::engine
