#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/crash/common/message.h"
#include "engine/crash/restart/footprint.h"
#include "engine/crash/restart/trial.h"

namespace sspsim::engine {

// How one restart went.
struct Restart {
  // The failure, with the last line that it printed.
  std::string summary() const {
    const std::string text = output.substr(0, output.find_last_not_of(" \t\r\n") + 1);
    return failure + (text.empty() ? "" : " (" + text.substr(text.find_last_of('\n') + 1) + ")");
  }

  std::string failure;  // Empty if it passed.
  std::string output;   // The end of it.
  bool hung = false;
  uint64_t work = 0;  // Its instructions, more or less.
  std::vector<Bytes> reads;
  size_t readsToMount = 0;   // So many of those were the kernel's, of the DAX folder's records.
  uint64_t filesOffset = 0;  // As Dax has it.
  Backtrace reader;
};

// Runs a guest that is not timed until it exits, and returns its status. Throws RunFailed if that
// takes more than `mostWork`. `work` counts it.
int runUntimedToExit(Simulation& simulation, uint64_t mostWork, uint64_t& work);

// Holds a snapshot of a guest, untimed, from just before it first looks at the heap or its input.
// Each restart is a forked copy of that, so it skips the loading, and finds its code translated.
class Restarter {
 public:
  // `poll` is called while it waits, and may throw. `trial` prepares the guest, for all that
  // follow.
  Restarter(const SearchRequest& request, const Command& command, Trial& trial, Done poll);
  Restarter(const Restarter&) = delete;
  Restarter& operator=(const Restarter&) = delete;
  ~Restarter();

  BootHeap& heap() { return heap_; }
  // For a process that only works for another.
  void stopPolling() {
    poll_ = [] {};
  }

  // `space` must be on heap(). If bytes are `traced`, the first code to read them is the `reader`.
  Restart run(Trial& trial, const StateSpace& space, const State& state, uint64_t mostWork,
              std::optional<Bytes> traced = std::nullopt);

 private:
  Guest guestOf(const SearchRequest& request, const Command& command);
  void useOwnStreams() const;
  bool dependsOnStart();
  bool hasHostFileOpen();
  void advanceToSnapshot();
  Message restartHere(Trial& trial, uint64_t mostWork, std::optional<Bytes> traced);
  void translateAhead(const std::vector<uint64_t>& blocks);

  const int input_, output_;
  bool readInput_ = false;
  Done poll_;
  Footprint footprint_;
  Simulation simulation_;
  BootHeap heap_;
  size_t translated_ = 0;
};

}  // namespace sspsim::engine
