#include "engine/crash/restart/verdicts.h"

namespace sspsim::engine {
namespace {

constexpr size_t kMostKnown = 256, kMostKnownReads = 2000000;

}  // namespace

Verdicts::Verdicts(Restarter& restarter, Trial& trial, uint64_t mostWork)
    : restarter_(restarter),
      trial_(trial),
      mostWork_(mostWork),
      space_(trial.history(), restarter.heap()) {}

void Verdicts::seek(uint64_t point) {
  const uint64_t layout = space_.heap().layout();
  space_.seek(point);
  if (trial_.seek(point) || space_.heap().layout() != layout) forget();
}

void Verdicts::forget() {
  known_.clear();
  knownReads_ = 0;
}

bool Verdicts::agrees(Known& known, const State& state) const {
  const std::vector<Bytes>& reads = known.restart->reads;
  for (size_t i = 0; i < reads.size(); ++i) {
    const size_t at = (known.lastDifference + i) % reads.size();
    if (reads[at].digestOf(space_.lineIn(state, reads[at].line)) == known.digests[at]) continue;
    known.lastDifference = at;
    return false;
  }
  return true;
}

Verdicts::Verdict Verdicts::judge(const State& state) {
  for (auto known = known_.begin(); known != known_.end(); ++known) {
    if (!agrees(*known, state)) continue;
    known_.splice(known_.begin(), known_, known);
    return {known->restart, false};
  }
  Known fresh{std::make_shared<Restart>(trace(state, std::nullopt)), {}};
  for (const Bytes& read : fresh.restart->reads) {
    fresh.digests.push_back(read.digestOf(space_.lineIn(state, read.line)));
  }
  knownReads_ += fresh.digests.size();
  known_.push_front(std::move(fresh));
  while (known_.size() > 1 && (known_.size() > kMostKnown || knownReads_ > kMostKnownReads)) {
    knownReads_ -= known_.back().digests.size();
    known_.pop_back();
  }
  return {known_.front().restart, true};
}

}  // namespace sspsim::engine
