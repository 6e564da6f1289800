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
  struct Verdict {
    std::shared_ptr<const Restart> restart;
    bool isNew;
  };

  // A restart that takes more than `mostWork` has hung.
  Verdicts(Restarter& restarter, Trial& trial, uint64_t mostWork);

  const StateSpace& space() const { return space_; }
  void seek(uint64_t point);
  // Makes what follows independent of what has been judged so far.
  void forget();

  Verdict judge(const State& state);
  // Always restarts.
  Restart trace(const State& state, std::optional<Bytes> traced) {
    return restarter_.run(trial_, space_, state, {mostWork_, traced});
  }

 private:
  struct Known {
    std::shared_ptr<const Restart> restart;
    std::vector<uint64_t> digests;  // Of each read.
    size_t lastDifference = 0;
  };

  bool agrees(Known& known, const State& state) const;

  Restarter& restarter_;
  Trial& trial_;
  const uint64_t mostWork_;
  StateSpace space_;
  std::list<Known> known_;  // The latest used first.
  size_t knownReads_ = 0;
};

}  // namespace sspsim::engine
