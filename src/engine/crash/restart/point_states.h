#pragma once

#include <array>
#include <optional>

#include "engine/crash/restart/verdicts.h"
#include "engine/crash/states/state_tree.h"

namespace sspsim::engine {

// Judges the states of the current point, from three trees and at random in turn. So a few restarts
// already try the likeliest mistakes, and enough of them try every state.
class PointStates {
 public:
  struct Judged {
    uint64_t subset;  // With the point and the seed it always names the same state.
    State state;
    Verdicts::Verdict verdict;
  };

  PointStates(Verdicts& verdicts, uint64_t seed);

  // Empty when there are no more. What lies in a tree beyond a state that fails is left out.
  std::optional<Judged> next();
  // Instead of next(). Empty if there is no such state.
  std::optional<Judged> find(uint64_t subset);
  bool finished() const;

  // Its lines' stores may have survived out of order.
  static bool isByWord(uint64_t subset) { return subset % kSources == kByWord; }

 private:
  // The first three are StateTree's kinds.
  enum Source : uint8_t { kFromNone, kFromAll, kByWord, kRandom, kSources };

  bool hasMore(Source source) const;
  Judged nextOf(Source source);

  Verdicts& verdicts_;
  const uint64_t seed_;
  std::array<StateTree, kRandom> trees_;
  std::array<uint64_t, kSources> taken_{};
  size_t turn_ = 0;
};

}  // namespace sspsim::engine
