#include "engine/crash/restart/verdicts.h"

namespace sspsim::engine {
namespace {

constexpr size_t kMostKnown = 256, kMostKnownReads = 2000000;

}  // namespace

Verdicts::Verdicts(Restarter& restarter, Trial& trial, Patience patience)
    : restarter_(restarter),
      trial_(trial),
      patience_(patience),
      space_(trial.history(), restarter.heap()) {}

void Verdicts::seek(uint64_t point) {
  const size_t pages = space_.heap().pages();
  space_.seek(point);
  if (trial_.seek(point) || space_.heap().pages() != pages) forget();
}

void Verdicts::startAfresh() {
  forget();
  anyHung_ = false;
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

Restart Verdicts::trace(const State& state, std::optional<Bytes> traced) {
  Restart restart =
      restarter_.run(trial_, space_, state, anyHung_ ? patience_.later : patience_.first, traced);
  anyHung_ |= restart.hung;
  return restart;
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
