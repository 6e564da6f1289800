#include "engine/crash/restart/program.h"

#include <algorithm>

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

// Tells the program's own data from the records that pm_alloc and the kernel keep, which a restart
// reads even if it knows nothing of what the last run did.
class OwnData {
 public:
  OwnData(const BootHeap& heap, const Restart& restart) : filesOffset_(restart.filesOffset) {
    for (uint64_t arena = SSP_LOG_END; arena < kArenasEnd; arena += SSP_ARENA_BYTES) {
      const LineData& record = heap.read(lineAt(arena));
      hasAllocator_ |= record != LineData{};
      root_ = std::max(root_, record[SSP_ARENA_ROOT / kWordBytes]);
    }
    readsRoot_ = std::any_of(restart.reads.begin(), restart.reads.end(),
                             [this](const Bytes& read) { return inRoot(read.line); });
  }

  bool holds(Line line) const {
    const uint64_t offset = raw(line) * kLineBytes;
    if (!hasAllocator_ || offset >= filesOffset_ || inRoot(line)) return true;
    // Blocks can be reached only from the root. An extent's header is the first line of a page.
    return readsRoot_ && offset >= kArenasEnd && indexOf(line) != 0;
  }

 private:
  static constexpr uint64_t kArenasEnd = SSP_LOG_END + uint64_t{SSP_ARENAS} * SSP_ARENA_BYTES;

  bool inRoot(Line line) const { return raw(pageOf(line)) - (root_ >> 32) < (root_ & UINT32_MAX); }

  const uint64_t filesOffset_;
  uint64_t root_ = 0;
  bool hasAllocator_ = false, readsRoot_ = false;
};

// Empty if the checker can judge this run.
std::string objection(const History& history, const BootHeap& after,
                      const std::array<Restart, 2>& controls) {
  for (const Restart& control : controls) {
    if (control.failure.empty()) continue;
    return std::string("on the clean heap from ") +
           (&control == &controls.front() ? "before" : "after") + " the run, " + control.summary();
  }
  const Restart& last = controls.back();
  const OwnData own(after, last);
  FlatMap<Line, uint64_t> read;
  for (size_t i = last.readsToMount; i < last.reads.size(); ++i) {
    if (own.holds(last.reads[i].line)) read[last.reads[i].line] |= last.reads[i].mask;
  }
  const auto wasRead = [&](const History::Event& event) {
    const uint64_t* mask =
        event.kind == History::Kind::kStored ? read.find(lineAt(event.subject)) : nullptr;
    return mask != nullptr && (*mask & Bytes::ofWord(wordOf(NvAddr{event.subject}))) != 0;
  };
  if (std::any_of(history.events.begin(), history.events.end(), wasRead)) return "";
  return "the restart reads nothing that the run stored in the persistent heap";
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
  options.only.empty() ? search.search() : search.replay();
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
