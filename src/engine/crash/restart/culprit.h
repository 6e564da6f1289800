#pragma once

#include <optional>
#include <vector>

#include "engine/crash/restart/verdicts.h"

namespace sspsim::engine {

// The stores that make a state of the current point fail. Finding them takes a few more restarts.
class Culprit {
 public:
  Culprit(Verdicts& verdicts, State state, std::shared_ptr<const Restart> failed);

  // Violations with the same site have one cause.
  SiteId site() const;
  // All but its cuts and its count.
  Violation describe() const;

 private:
  void narrow();
  std::optional<uint32_t> lostStoreIn(Line line) const;
  std::optional<uint32_t> latestSurvivorRead(bool onlyOwn) const;
  bool survivedInOrder(Line line) const;
  std::string whyLost(uint32_t store) const;
  const History::Event& event(uint32_t index) const { return space_.history().events[index]; }

  Verdicts& verdicts_;
  const StateSpace& space_;
  State state_;
  std::shared_ptr<const Restart> failed_;
  FlatMap<Line, uint64_t> read_;  // By that restart.
  std::optional<uint32_t> lost_, early_;
};

}  // namespace sspsim::engine
