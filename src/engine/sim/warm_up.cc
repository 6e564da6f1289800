#include "engine/sim/warm_up.h"

#include "engine/os/remarks.h"
#include "engine/sim/measured_region.h"
#include "persist/drift.h"

namespace sspsim::engine {
namespace {

const Parameter kLeast{"sim.warmup",
                       Kind::kCount,
                       0,
                       {0, uint64_t{1} << 40},
                       "Transactions that are left out at the start of the first measured region. "
                       "`--warmup` sets it for a program of your own."};
const Parameter kMode{"sim.warmup_mode",
                      {"fixed", "auto", "find"},
                      "`auto` doubles sim.warmup until throughput and writes have settled. `find` "
                      "then stops the run."};

// Dirty lines that gather in the caches are writes yet to come, however steady the writes so far.
constexpr double kMostGathered = 0.02;

uint64_t firstCount(uint64_t least, bool fixed) {
  if (fixed) return least != 0 ? least : ~uint64_t{0};
  uint64_t count = 32;
  while (count < least) count *= 2;
  return count;
}

uint64_t dirtyLines(Hierarchy& caches) {
  uint64_t dirty = 0;
  caches.forEachHeapLine([&](Line, PhysAddr address) { dirty += caches.newest(address).dirty; });
  return dirty;
}

}  // namespace

WarmUp::WarmUp(Services& services)
    : services_(services),
      stats_(services.get<Stats>()),
      transactions_(kTransactions),
      mode_(static_cast<Mode>(services.get<Settings>()[kMode])),
      first_(firstCount(services.get<Settings>()[kLeast], mode_ == Mode::kFixed)),
      next_(first_) {}

void WarmUp::startAgain() {
  if (std::exchange(startedAgain_, true)) return giveUp();
  next_ = first_;
  length_ = 0;
}

bool WarmUp::settles() {
  const auto before =
      static_cast<double>(std::exchange(dirty_, dirtyLines(services_.get<Machine>().caches())));
  const auto written = static_cast<double>(std::max(totalWrites(stats_), next_)) / 2;
  return next_ != first_ && hasSettled(stats_, next_) &&
         static_cast<double>(dirty_) - before <= kMostGathered * written;
}

void WarmUp::check(Thread& thread) {
  auto& region = services_.get<MeasuredRegion>();
  if (region.isClosed()) return giveUp();
  if (mode_ != Mode::kFixed && !settles()) {
    next_ *= 2;
    return;
  }
  const uint64_t reached = std::exchange(next_, kNone);
  thread.fence();
  if (region.isClosed()) return;
  length_ = mode_ == Mode::kFind ? reached / 2 : stats_[kTransactions];
  if (mode_ != Mode::kFind) return region.restart(thread.now());
  region.close(thread.now());
  services_.get<RunLoop>().exit({0, thread.now()});
}

void WarmUp::programEnds() {
  const auto& region = services_.get<MeasuredRegion>();
  if (length_ != 0 && (region.isClosed() ? region.measured() : stats_)[kTransactions] == 0) {
    throw RunFailed(
        "the warm-up took all " + std::to_string(length_) +
        " transactions, and left none to measure: lower --warmup, or give the program more to do");
  }
  giveUp();
}

void WarmUp::giveUp() {
  if (std::exchange(next_, kNone) == kNone || mode_ == Mode::kFind) return;
  services_.get<Remarks>().add(
      std::string("the measured region ended before ") +
      (mode_ == Mode::kAuto ? "its throughput and writes had settled" : "the warm-up did") +
      ", so all of it is counted; give the program more to do");
}

}  // namespace sspsim::engine
