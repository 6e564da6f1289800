// Memory requests as DRAMsim3's traces have them. Their times are in cycles of the memory's clock.
#pragma once

#include <string>
#include <vector>

#include "engine/memory/memory.h"

namespace sspsim::engine {

struct Request {
  uint64_t address;
  bool write;
  uint64_t clock;
};

// Records what leaves the caches and the controller's engines in the measured regions.
class RequestTrace {
 public:
  static constexpr size_t kMostRequests = 10'000'000;

  explicit RequestTrace(const Settings& settings);

  // A run that opens no region is recorded whole. Regions follow each other without a gap.
  void openRegion(Cycle time);
  void closeRegion(Cycle length);
  void add(const MemoryKind& kind, uint64_t address, bool write, Cycle time);

  // A line for each request, in order of time. Throws BadInput if there were too many.
  std::string text(const MemoryKind& kind);

 private:
  const double cyclesPerClock_;
  std::vector<Request> dram_, nvram_;
  bool open_ = true, wholeRun_ = true, overflowed_ = false;
  Cycle start_ = 0, earlier_ = 0;
};

struct Replay {
  Stats stats;
  Cycle end;  // Of the last read or write.
};

// Gives the requests to an idle memory in order. One that finds its queue full holds up the rest;
// a read's time includes that wait.
Replay replay(const MemoryKind& kind, const Settings& settings,
              const std::vector<Request>& requests);

}  // namespace sspsim::engine
