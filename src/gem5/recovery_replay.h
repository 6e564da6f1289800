#pragma once

#include <vector>

#include "gem5/timeline.h"
#include "persist/nvram.h"
#include "persist/overlay.h"

namespace sspsim::gem5_host {

class NvramGate;

// Times a recovery, by sending the reads and writes that it made to gem5's NVRAM.
class RecoveryReplay {
 public:
  RecoveryReplay(const std::vector<Overlay::Step>& steps, Domain domain)
      : steps_(timedSteps(steps)), awaitsArray_(domain == Domain::kMedia) {}

  bool empty() const { return steps_.empty(); }
  // `idle` runs once recovery is over and the array has all its writes.
  void start(NvramGate& gate, Done idle);
  gem5::Tick endedAt() const { return endedAt_; }

 private:
  void advance();

  const std::vector<Overlay::Step> steps_;
  const bool awaitsArray_;
  NvramGate* gate_ = nullptr;
  Done idle_;
  size_t next_ = 0, unaccepted_ = 0, incomplete_ = 0;
  bool reading_ = false;
  gem5::Tick endedAt_ = 0;
};

}  // namespace sspsim::gem5_host
