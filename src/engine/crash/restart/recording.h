#pragma once

#include <memory>
#include <vector>

#include "engine/crash/states/recorder.h"

namespace sspsim::engine {

// What the first run leaves for the judges. A chain's later runs need only the history.
struct Recorded {
  History history;
  Advisor advisor;
  bool threaded = false;
};

// One run, timed, with its history being written.
class Recording {
 public:
  static Boot bootAfterCut(LineStore heap);

  // The first run.
  explicit Recording(const SearchRequest& request);
  // The next one of a chain, which is followed only a little past its recovery.
  Recording(const SearchRequest& request, const Command& command, const History& earlier,
            LineStore heap, std::vector<Cut> cuts);

  Simulation& simulation() { return simulation_; }
  HistoryRecorder& recorder() { return recorder_; }
  // Throws RunFailed if the first run fails. A failed check, or a failure in a chain, is added to
  // the report, and the history then ends there.
  std::shared_ptr<const Recorded> run(SearchReport& report);

 private:
  Recording(const SearchRequest& request, const Command& command, Boot boot, std::vector<Cut> cuts);

  const SearchRequest& request_;
  const std::vector<Cut> cuts_;
  const std::shared_ptr<Recorded> recorded_ = std::make_shared<Recorded>();
  Simulation simulation_;
  HistoryRecorder recorder_;
};

}  // namespace sspsim::engine
