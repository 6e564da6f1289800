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
  Backtrace reader;

  // If it was surveyed, its reads lack libpmemobj's, and the kernel's of the DAX folder's records.
  uint64_t filesOffset = 0;     // As Dax has it.
  bool ignoresItsPool = false;  // It uses runtime.h, but never asks for the root.
};

// Holds a snapshot of a guest, untimed, from just before it first looks at the heap or its input.
// Each restart is a forked copy of that, so it skips the loading, and finds its code translated.
class Restarter {
 public:
  struct Orders {
    uint64_t mostWork;
    std::optional<Bytes> traced{};  // The first code to read these is the `reader`.
    bool surveyed = false;
  };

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

  // `space` must be on heap().
  Restart run(Trial& trial, const StateSpace& space, const State& state, const Orders& orders);

 private:
  Guest guestOf(const SearchRequest& request, const Command& command);
  void useOwnStreams() const;
  bool dependsOnStart();
  bool hasHostFileOpen();
  void advanceToSnapshot();
  int runToExit(uint64_t mostWork, uint64_t& work);
  bool ignoresItsPool();
  Message restartHere(Trial& trial, Orders orders);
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
