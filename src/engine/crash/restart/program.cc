#include "engine/crash/restart/program.h"

#include "engine/crash/common/processes.h"
#include "engine/crash/restart/own_data.h"
#include "engine/crash/restart/search.h"

namespace sspsim::engine {
namespace {

class ProgramTrial : public Trial {
 public:
  ProgramTrial(const SearchRequest& request, const Command& checker,
               std::shared_ptr<const Recorded> recorded)
      : request_(request), checker_(checker), recorded_(std::move(recorded)) {}

  const History& history() const override { return recorded_->history; }

  std::string judge(Simulation& /*simulation*/, const RunToExit& runToExit) override {
    try {
      const int status = runToExit();
      return status == 0 ? "" : "the restart exited with status " + std::to_string(status);
    } catch (const RunFailed& error) {
      return std::string("the restart failed: ") + error.what();
    }
  }

  std::unique_ptr<Trial> runOn(LineStore heap, const std::vector<Cut>& cuts,
                               SearchReport& report) override {
    return std::make_unique<ProgramTrial>(
        request_, checker_,
        Recording(request_, checker_, history(), std::move(heap), cuts).run(report));
  }

 private:
  const SearchRequest& request_;
  const Command& checker_;
  const std::shared_ptr<const Recorded> recorded_;
};

// Empty if the checker can judge this run.
std::string objection(const History& history, const BootHeap& after,
                      const std::array<Restart, 2>& controls) {
  for (const Restart& control : controls) {
    if (control.failure.empty()) continue;
    return std::string("on the clean heap from ") +
           (&control == &controls.front() ? "before" : "after") + " the run, " + control.summary();
  }
  if (readsOwnData(history, after, controls.back())) return "";
  return "the restart reads nothing that the run stored in the persistent heap";
}

// A chain is a third run, which a program may refuse with no cut at all, as when its table is full.
// Nor can a chain be given the blocks of an earlier run's malloc.
bool allowsChains(const SearchRequest& request, const Command& checker, const History& history,
                  LineStore heap) {
  if (!history.mallocPages.empty()) return false;
  const auto runTwice = [&] {
    for (int run = 0; run < 2; ++run) {
      Simulation simulation({checker, request.guest.streams.forRestart()},
                            System::of(request.design), request.settings,
                            Recording::bootAfterCut(std::move(heap)), Simulation::Timing::kNone);
      simulation.losePowerAfter(RestartSearch::longestWork(history));
      std::optional<RunLoop::Exit> exit;
      while (!exit) exit = simulation.step();
      if (exit->status != 0) throw GuestExited(exit->status);
      heap = simulation.get<LogicalHeap>().contents().copy();
    }
    return Message();
  };
  try {
    inChild(runTwice, [&] { request.progress(SearchPhase::kRestarting, 0, 0); });
    return true;
  } catch (const RunFailed&) {
    return false;
  }
}

}  // namespace

void checkProgram(const SearchRequest& request, std::shared_ptr<const Recorded> recorded,
                  Findings& findings) {
  const SearchOptions& options = request.options;
  if (!options.checker) return;
  ProgramTrial trial(request, *options.checker, std::move(recorded));
  SearchReport report;
  RestartSearch search(request, *options.checker, SearchPhase::kRestarting, trial, report);
  const std::array<Restart, 2> controls = search.control();
  findings.unchecked = objection(trial.history(), search.heap(), controls);
  if (!findings.unchecked.empty()) return;
  if (options.only.empty()) {
    findings.runsAgain = options.chains != 0 && allowsChains(request, *options.checker,
                                                             trial.history(), search.heap().copy());
    search.search(findings.runsAgain ? options.chains : 0);
  } else {
    search.replay();
  }
  findings.program = std::move(report);
}

std::vector<Advice> adviseOn(const SearchRequest& request, const Recorded& recorded) {
  const History& history = recorded.history;
  AddressSpace scratch(kPageBytes, 0, Layout(request.settings).heapBytes());
  BootHeap heap(scratch);
  StateSpace space(history, heap);
  space.seek(history.points());
  return recorded.advisor.advise(history, space.sitesOfUnfenced(), recorded.threaded);
}

}  // namespace sspsim::engine
