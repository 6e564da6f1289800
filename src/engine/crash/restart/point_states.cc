#include "engine/crash/restart/point_states.h"

namespace sspsim::engine {

PointStates::PointStates(Verdicts& verdicts, uint64_t seed)
    : verdicts_(verdicts),
      seed_(mix(mix(seed) ^ verdicts.space().position())),
      trees_{{{verdicts.space(), StateTree::Kind::kFromNone},
              {verdicts.space(), StateTree::Kind::kFromAll},
              {verdicts.space(), StateTree::Kind::kByWord}}} {}

// Two of the sources only give kFromAll's states sooner.
bool PointStates::hasMore(Source source) const {
  if (source != kByWord && trees_[kFromAll].empty()) return false;
  return source == kRandom || !trees_[source].empty();
}

bool PointStates::finished() const {
  return !hasMore(kFromAll) && !hasMore(kByWord) && trees_[kFromAll].complete() &&
         trees_[kByWord].complete();
}

PointStates::Judged PointStates::nextOf(Source source) {
  const uint64_t subset = taken_[source]++ * kSources + source;
  Random random(seed_ ^ subset);
  State state = source == kRandom ? verdicts_.space().randomState(random) : trees_[source].next();
  const Verdicts::Verdict verdict = verdicts_.judge(state);
  if (source != kRandom && verdict.restart->failure.empty()) {
    trees_[source].expand(verdict.restart->reads);
  }
  return {subset, std::move(state), verdict};
}

std::optional<PointStates::Judged> PointStates::next() {
  constexpr std::array kTurns{kFromNone, kRandom, kRandom,  kFromAll, kFromNone,
                              kFromAll,  kByWord, kFromAll, kByWord,  kFromAll};
  for (size_t tried = 0; tried < kTurns.size(); ++tried) {
    const Source source = kTurns[turn_++ % kTurns.size()];
    if (hasMore(source)) return nextOf(source);
  }
  return std::nullopt;
}

std::optional<PointStates::Judged> PointStates::find(uint64_t subset) {
  const auto source = static_cast<Source>(subset % kSources);
  if (source == kRandom) taken_[source] = subset / kSources;
  while (source == kRandom || !trees_[source].empty()) {
    if (Judged judged = nextOf(source); judged.subset == subset) return judged;
  }
  return std::nullopt;
}

}  // namespace sspsim::engine
