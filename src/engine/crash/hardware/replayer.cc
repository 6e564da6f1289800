#include "engine/crash/hardware/replayer.h"

#include <algorithm>

namespace sspsim::engine {
namespace {

// A report shows this many of the latest writes, and this many older ones to the wrong line.
constexpr size_t kRecentWrites = 12, kOlderWrites = 3;

ShadowFrames firstShadows(const Recovery& recovery, const LineStore& nvram) {
  Overlay state(nvram);
  return recovery.run(state);
}

// The first is the most varied, for a search of one subset a point. The next three are the ones
// that a missing wait is likeliest to show in.
Subset kindOf(uint64_t subset) {
  constexpr std::array kFirst{Subset::kRandom, Subset::kNewestOnly, Subset::kAllButOne,
                              Subset::kNone};
  return subset < kFirst.size() ? kFirst[subset] : Subset::kRandom;
}

}  // namespace

Replayer::Replayer(const Trace& trace, const DesignInfo::Parts& design, const Settings& settings)
    : trace_(trace),
      persistent_(trace.nvram.copy()),
      layout_(settings),
      domain_(static_cast<Domain>(settings[kDomain])),
      seed_(settings[kSeed]),
      recovery_(design.createRecovery(settings)),
      oracle_(trace.heap.copy(), domain_),
      state_(persistent_),
      frames_(layout_, persistent_, firstShadows(*recovery_, persistent_), oracle_) {}

void Replayer::seek(uint64_t point) {
  while (point_ < point) {
    const Trace::Event& event = trace_.events[next_++];
    point_ += Trace::isPoint(event) ? 1 : 0;
    apply(event);
  }
}

void Replayer::setPersistent(NvAddr address, const LineData& data) {
  persistent_.at(raw(address)) = data;
  changed_.push_back(address);
}

void Replayer::apply(const Trace::Event& event) {
  switch (event.kind) {
    case Trace::Kind::kIssued:
      inFlight_.push_back({event.subject, event.cause});
      break;
    case Trace::Kind::kDurable: {
      inFlight_.erase(std::find_if(inFlight_.begin(), inFlight_.end(), [&](const Flight& flight) {
        return flight.index == event.subject;
      }));
      const LineWrite& write = trace_.lines[event.subject];
      if (LineData* hidden = underCache_.find(write.address)) {
        *hidden = write.data;
      } else {
        setPersistent(write.address, write.data);
      }
      break;
    }
    case Trace::Kind::kCached: {
      const LineWrite& line = trace_.lines[event.subject];
      underCache_[line.address] = persistent_.read(raw(line.address));
      setPersistent(line.address, line.data);
      break;
    }
    case Trace::Kind::kUncached:
      setPersistent(NvAddr{event.subject}, underCache_[NvAddr{event.subject}]);
      underCache_.erase(NvAddr{event.subject});
      break;
    default:
      oracle_.apply(event);
  }
}

std::vector<uint8_t> Replayer::applyCut(uint64_t subset, Overlay& state, Random& random) const {
  std::vector<LineWrite> writes;
  writes.reserve(inFlight_.size());
  for (const Flight& flight : inFlight_) writes.push_back(trace_.lines[flight.index]);
  state.reset();
  return applySurvivors(writes, kindOf(subset), domain_, random, state);
}

Random Replayer::randomOf(uint64_t subset) const {
  return Random(mix(mix(seed_) ^ point_) ^ subset);
}

Replayer::Verdict Replayer::cut(uint64_t subset, bool cutRecoveryToo, bool keepSteps) {
  Random random = randomOf(subset);
  landed_ = applyCut(subset, state_, random);
  Verdict verdict;
  for (size_t i = 0; i < landed_.size(); ++i) {
    const Cause cause = inFlight_[i].cause;
    verdict.toreMetadata |= landed_[i] != 0 && landed_[i] != 0xff && !holdsHeapData(cause);
  }
  state_.keepsSteps = keepSteps;
  verdict.mismatch = recoverAndCheck();
  steps_ = std::move(state_.steps);
  if (verdict.mismatch || !cutRecoveryToo || state_.writes.empty()) return verdict;

  const std::vector<LineWrite> writes = std::move(state_.writes);
  const std::vector<size_t> barriers = std::move(state_.barriers);
  random = randomOf(subset);
  applyCut(subset, state_, random);
  const size_t at = 1 + random.below(writes.size());
  cutRecovery(writes, barriers, at, domain_, random, state_);
  verdict.recoveryWasCut = true;
  verdict.mismatch = recoverAndCheck();
  if (verdict.mismatch) {
    verdict.mismatch->what +=
        ", after a second cut at write " + std::to_string(at) + " of recovery";
  }
  return verdict;
}

std::optional<Oracle::Mismatch> Replayer::recoverAndCheck() {
  std::optional<RecoveredHeap> heap;
  try {
    heap.emplace(recoverHeap(*recovery_, layout_, state_));
  } catch (const RunFailed& error) {
    return Oracle::Mismatch{kNoLine, std::string("recovery failed: ") + error.what()};
  }
  state_.keepsSteps = false;

  changed_.insert(changed_.end(), state_.changed().begin(), state_.changed().end());
  frames_.update(state_, heap->shadows(), changed_);
  changed_ = state_.changed();
  if (const auto frames = frames_.misowned()) return Oracle::Mismatch{kNoLine, *frames};
  auto mismatch = oracle_.check([&](Line line) -> const LineData& { return heap->read(line); });
  if (mismatch) wrongAddress_ = heap->locate(mismatch->line);
  return mismatch;
}

LineStore Replayer::crashedBytes(uint64_t subset) const {
  Overlay state(persistent_);
  Random random = randomOf(subset);
  applyCut(subset, state, random);
  LineStore bytes = persistent_.copy();
  state.applyTo(bytes);
  return bytes;
}

std::vector<std::string> Replayer::describeWrites(Line line) const {
  const auto fateOf = [this](uint64_t index) -> std::string {
    for (size_t i = 0; i < inFlight_.size(); ++i) {
      if (inFlight_[i].index != index) continue;
      if (landed_[i] == 0 || landed_[i] == 0xff)
        return landed_[i] == 0 ? "in flight, lost" : "in flight, landed";
      return "in flight, torn: word mask " + hex(landed_[i]) + " landed";
    }
    return "durable";
  };
  std::vector<std::string> lines;
  size_t older = 0, flying = 0;
  for (size_t at = next_; at-- > 0 && older < kOlderWrites;) {
    const Trace::Event& event = trace_.events[at];
    if (event.kind != Trace::Kind::kIssued) continue;
    const NvAddr address = trace_.lines[event.subject].address;
    const bool wrong = line != kNoLine && address == wrongAddress_;
    const bool inFlight = flying < inFlight_.size() && fateOf(event.subject) != "durable";
    flying += inFlight ? 1 : 0;
    if (lines.size() >= kRecentWrites && !wrong && !inFlight) continue;
    older += lines.size() >= kRecentWrites && wrong ? 1 : 0;
    lines.push_back(nameOf(event.cause) + " write to NVRAM " + hex(raw(address)) + ": " +
                    fateOf(event.subject) +
                    (wrong ? " (where recovery reads the wrong line)" : ""));
  }
  std::reverse(lines.begin(), lines.end());
  return lines;
}

}  // namespace sspsim::engine
