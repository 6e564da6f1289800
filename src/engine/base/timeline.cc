#include "engine/base/timeline.h"

#include "persist/errors.h"

namespace sspsim::engine {
namespace {

const Parameter kStart{"trace.start",
                       Kind::kTime,
                       0,
                       {0, 1000000000 * kUs},
                       "Where the window of --trace opens, from the start of the measured region."};
const Parameter kLength{"trace.length",
                        Kind::kTime,
                        100 * kUs,
                        {kNs, 1000000 * kUs},
                        "How long the window of --trace stays open. It may hold a million spans."};

constexpr size_t kMostSpans = 1000000;

}  // namespace

Timeline::Timeline(const Settings& settings)
    : from_(settings.cycles(kStart)), length_(settings.cycles(kLength)) {}

void Timeline::restart(Cycle origin) {
  if (std::exchange(restarted_, true)) return;
  origin_ = origin;
  spans_.clear();
}

void Timeline::add(std::string track, std::string name, Cycle start, Cycle end, Line line,
                   std::optional<NvAddr> written) {
  if (spans_.size() == kMostSpans) {
    throw BadInput("the trace has more than a million spans: lower trace.length");
  }
  spans_.push_back(
      {std::move(track), std::move(name), start - origin_, end - origin_, line, written});
}

}  // namespace sspsim::engine
