#include "engine/crash/software/search.h"

#include "engine/crash/restart/search.h"
#include "engine/crash/software/inspection.h"
#include "engine/crash/software/recorder.h"

namespace sspsim::engine {
namespace {

// Compares each recovered pool with what the runtime had promised by then.
class RuntimeTrial : public Trial {
 public:
  RuntimeTrial(const SearchRequest& request, Recording& recording, Promises start,
               const std::vector<Cut>& cuts, SearchReport& report)
      : request_(request), promises_(std::move(start)) {
    PromiseRecorder recorder(recording.simulation(), recording.recorder(), promises_);
    recorded_ = recording.run(report);
    heardAnything_ = recorder.heardAnything();
    lastPoint_ = recorded_->history.points();
    try {
      expectation_->seek(lastPoint_);
    } catch (const CheckFailed& error) {
      lastPoint_ = expectation_->point();
      report.add(SearchReport::ofRun(cuts, "before any cut", error.what()));
    }
    expectation_ = std::make_unique<Expectation>(promises_);
  }

  const std::shared_ptr<const Recorded>& recorded() const { return recorded_; }
  bool heardAnything() const { return heardAnything_; }

  const History& history() const override { return recorded_->history; }
  uint64_t lastPoint() const override { return lastPoint_; }
  bool seek(uint64_t point) override {
    const bool back = point < expectation_->point();
    if (back) expectation_ = std::make_unique<Expectation>(promises_);
    return expectation_->seek(point) || back;
  }
  bool prepare(Simulation& simulation) override { return prepareInspection(simulation); }
  std::string judge(Simulation& simulation, const RunToExit& runToExit) override {
    return inspect(simulation, expectation_->expected(), runToExit).violation;
  }

  std::optional<RecoveryCost> timeRecovery(LineStore heap) override {
    return inspectAfresh(std::move(heap), Simulation::Timing::kCycles).recovery;
  }
  std::unique_ptr<Trial> runOn(LineStore heap, const std::vector<Cut>& cuts,
                               SearchReport& report) override {
    InspectionResult result = inspectAfresh(heap.copy(), Simulation::Timing::kNone);
    Promises start;
    start.expected = expectation_->expected();
    start.expected.objects = std::move(result.objects);
    start.recovered = std::move(result.contents);
    Recording recording(request_, request_.guest, history(), std::move(heap), cuts);
    return std::make_unique<RuntimeTrial>(request_, recording, std::move(start), cuts, report);
  }

 private:
  InspectionResult inspectAfresh(LineStore heap, Simulation::Timing timing) const {
    Guest guest = request_.guest;
    guest.streams = guest.streams.forRestart();
    Simulation simulation(guest, System::of(request_.design), request_.settings,
                          Recording::bootAfterCut(std::move(heap)), timing);
    if (const Fault* fault = request_.options.fault)
      simulation.get<Notes>().plantFault(fault->name);
    return inspect(simulation, expectation_->expected(),
                   [&] { return simulation.run(request_.whileRecording()).exitStatus; });
  }

  const SearchRequest& request_;
  Promises promises_;
  std::shared_ptr<const Recorded> recorded_;
  std::unique_ptr<Expectation> expectation_ = std::make_unique<Expectation>(promises_);
  bool heardAnything_ = false;
  uint64_t lastPoint_ = 0;
};

}  // namespace

std::shared_ptr<const Recorded> searchSoftware(const SearchRequest& request, bool search,
                                               Findings& findings) {
  SearchReport report;
  std::optional<Recording> recording(request);
  std::optional<RuntimeTrial> trial;
  // No call tells what an image's pool holds.
  if (request.options.image.empty())
    trial.emplace(request, *recording, Promises(), std::vector<Cut>(), report);
  std::shared_ptr<const Recorded> recorded = trial ? trial->recorded() : recording->run(report);
  recording.reset();
  findings.stats = report.stats;
  const bool promised = trial && trial->heardAnything();
  if (promised && search && trial->lastPoint() != 0) {
    RestartSearch restarts(request, request.guest, SearchPhase::kOracle, *trial, report);
    restarts.control();
    request.options.only.empty() ? restarts.search(request.options.chains) : restarts.replay();
  }
  if ((promised && search) || report.violations != 0) findings.design = std::move(report);
  return recorded;
}

}  // namespace sspsim::engine
