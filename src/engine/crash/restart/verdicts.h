#pragma once

#include <list>
#include <memory>
#include <vector>

#include "engine/crash/restart/restarter.h"

namespace sspsim::engine {

// Judges states. A restart is deterministic, so a state that agrees with an earlier one in all that
// its restart read has the same verdict, and is not restarted.
class Verdicts {
 public:
  // When a restart is taken to hang. Once one has, the rest get less time.
  struct Patience {
    uint64_t first, later;
  };
  struct Verdict {
    std::shared_ptr<const Restart> restart;
    bool isNew;
  };

  Verdicts(Restarter& restarter, Trial& trial, Patience patience);

  const StateSpace& space() const { return space_; }
  void seek(uint64_t point);
  // Makes what follows independent of what has been judged so far.
  void startAfresh();

  Verdict judge(const State& state);
  // Always restarts.
  Restart trace(const State& state, std::optional<Bytes> traced);

 private:
  struct Known {
    std::shared_ptr<const Restart> restart;
    std::vector<uint64_t> digests;  // Of each read.
    size_t lastDifference = 0;
  };

  bool agrees(Known& known, const State& state) const;
  void forget();

  Restarter& restarter_;
  Trial& trial_;
  const Patience patience_;
  StateSpace space_;
  bool anyHung_ = false;
  std::list<Known> known_;  // The latest used first.
  size_t knownReads_ = 0;
};

}  // namespace sspsim::engine
