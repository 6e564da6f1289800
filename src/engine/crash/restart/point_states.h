#pragma once

#include <array>
#include <optional>

#include "engine/crash/restart/verdicts.h"
#include "engine/crash/states/state_tree.h"

namespace sspsim::engine {

// Judges the states of the current point, from three trees in turn, so that a few restarts already
// try the likeliest mistakes and enough of them try every state.
class PointStates {
 public:
  struct Judged {
    uint64_t subset;  // With the point it always names the same state.
    State state;
    Verdicts::Verdict verdict;
  };

  explicit PointStates(Verdicts& verdicts)
      : verdicts_(verdicts),
        trees_{{{verdicts.space(), Kind::kFromNone},
                {verdicts.space(), Kind::kFromAll},
                {verdicts.space(), Kind::kByWord}}} {}

  // Empty when there are no more. What lies beyond a state that fails is left out.
  std::optional<Judged> next() {
    constexpr std::array kTurns{Kind::kFromNone, Kind::kFromAll, Kind::kFromAll, Kind::kByWord};
    for (size_t tried = 0; tried < kTurns.size(); ++tried) {
      const Kind kind = kTurns[turn_++ % kTurns.size()];
      if (hasMore(kind)) return nextOf(kind);
    }
    return std::nullopt;
  }
  // Instead of next(). Empty if there is no such state.
  std::optional<Judged> find(uint64_t subset) {
    while (!tree(kindOf(subset)).empty()) {
      if (Judged judged = nextOf(kindOf(subset)); judged.subset == subset) return judged;
    }
    return std::nullopt;
  }
  bool finished() const {
    return !hasMore(Kind::kFromAll) && !hasMore(Kind::kByWord) && tree(Kind::kFromAll).complete() &&
           tree(Kind::kByWord).complete();
  }
  // Its lines' stores may have survived out of order.
  static bool isByWord(uint64_t subset) { return kindOf(subset) == Kind::kByWord; }

 private:
  using Kind = StateTree::Kind;
  static constexpr uint64_t kTrees = 3;

  static Kind kindOf(uint64_t subset) { return static_cast<Kind>(subset % kTrees); }
  const StateTree& tree(Kind kind) const { return trees_[raw(kind)]; }
  // The first two trees hold the same states.
  bool hasMore(Kind kind) const {
    return !tree(kind).empty() && (kind != Kind::kFromNone || !tree(Kind::kFromAll).empty());
  }
  Judged nextOf(Kind kind) {
    Judged judged{taken_[raw(kind)]++ * kTrees + raw(kind), trees_[raw(kind)].next(), {}};
    judged.verdict = verdicts_.judge(judged.state);
    const Restart& restart = *judged.verdict.restart;
    if (restart.failure.empty()) trees_[raw(kind)].expand(restart.reads);
    return judged;
  }

  Verdicts& verdicts_;
  std::array<StateTree, kTrees> trees_;
  std::array<uint64_t, kTrees> taken_{};
  size_t turn_ = 0;
};

}  // namespace sspsim::engine
