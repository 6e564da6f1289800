#include "engine/crash/restart/recording.h"

#include "engine/machine/plain_memory.h"
#include "engine/modules/runtime/notes.h"
#include "persist/power_cut.h"

namespace sspsim::engine {
namespace {

constexpr uint64_t kPointsOfLaterRun = 40;

// Under a hardware design its own oracle has run the guest already.
Guest guestOf(const SearchRequest& request, const Command& command, bool chained) {
  Guest guest{command, request.guest.streams, chained ? nullptr : request.guest.remarks};
  if (chained) guest.streams = guest.streams.forRestart();
  if (!isPlainMemory(request.design.parts)) guest.streams.out = guest.streams.error = -1;
  return guest;
}

}  // namespace

Boot Recording::bootAfterCut(LineStore heap) {
  Boot boot;
  boot.nvram = std::move(heap);
  boot.recovered = true;
  return boot;
}

Recording::Recording(const SearchRequest& request)
    : Recording(request, request.guest, request.boot(), {}) {}

Recording::Recording(const SearchRequest& request, const Command& command, const History& earlier,
                     LineStore heap, std::vector<Cut> cuts)
    : Recording(request, command, bootAfterCut(std::move(heap)), std::move(cuts)) {
  simulation_.losePowerAfter(SearchRequest::instructionsAfter(earlier.instructions));
}

Recording::Recording(const SearchRequest& request, const Command& command, Boot boot,
                     std::vector<Cut> cuts)
    : request_(request),
      cuts_(std::move(cuts)),
      simulation_(guestOf(request, command, !cuts_.empty()), System::of(request.design),
                  request.settings, std::move(boot)),
      recorder_(simulation_, recorded_->history, recorded_->advisor, request.design.parts.atomic,
                cuts_.empty() ? 0 : kPointsOfLaterRun) {
  if (const Fault* fault = request.options.fault) simulation_.get<Notes>().plantFault(fault->name);
}

std::shared_ptr<const Recorded> Recording::run(SearchReport& report) {
  try {
    const Outcome outcome = simulation_.run(request_.whileRecording());
    if (outcome.exitStatus != 0) throw GuestExited(outcome.exitStatus, outcome.refusedWrite);
    if (cuts_.empty()) report.stats = outcome.stats.byName();
    recorder_.point(History::Kind::kExitPoint, 0);
  } catch (const PowerLost&) {  // NOLINT(bugprone-empty-catch): it has been followed far enough.
  } catch (const CheckFailed& error) {
    report.add(SearchReport::ofRun(cuts_, "before any cut", error.what()));
  } catch (const RunFailed& error) {
    if (cuts_.empty()) throw;
    report.chainFailures.push_back(
        SearchReport::ofRun(cuts_, "in a run on a recovered heap", error.what()));
  }
  recorded_->history.code = CodeMap(simulation_.get<Program>());
  recorded_->history.instructions = simulation_.get<GuestClock>().instructions();
  recorded_->threaded = simulation_.get<Process>().everThreaded();
  return recorded_;
}

}  // namespace sspsim::engine
