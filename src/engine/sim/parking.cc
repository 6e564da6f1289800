#include "engine/sim/parking.h"

#include <algorithm>

namespace sspsim::engine {
namespace {

const Parameter kParking{"sim.parking",
                         {"after_rtm", "always", "never"},
                         "When a loop that only reads and pauses is skipped until one of its lines "
                         "is written. `after_rtm` is from the guest's first `xbegin`."};
const Stat kParks{"cpu.parked_loops", "loops",
                  "Spin loops that were skipped. Their skipped instructions are not counted."};

// A short wait is cheaper to simulate than to watch.
constexpr unsigned kPausesPerWatch = 3;

}  // namespace

ParkingPolicy::ParkingPolicy(const Settings& settings)
    : when_(static_cast<When>(settings[kParking])) {}

Parking::Parking(Services& services, Thread& thread, Executor& executor)
    : policy_(services.get<ParkingPolicy>()),
      clock_(services.get<GuestClock>()),
      threads_(services.get<ThreadScheduler>()),
      timers_(services.get<Timers>()),
      machine_(services.get<Machine>()),
      thread_(thread),
      executor_(executor) {}

bool Parking::onPause(uint64_t pc) {
  if (!clock_.timed() || !policy_.allowsParking()) return false;
  // Nothing would wake it for these.
  if (thread_.signals().due || !thread_.mayUse(thread_.core().id()) || timers_.anyCountsCpuTime()) {
    noteSideEffect();
    return false;
  }
  if (!watching_) {
    if (++pauses_ < kPausesPerWatch) return false;
    pauses_ = 0;
    watching_ = true;
    pc_ = pc;
    registers_ = executor_.snapshot();
    thread_.core().port().watch(*this);
  } else if (pc == pc_ && executor_.snapshot() == registers_) {
    park();
  } else if (pc == pc_ || ++pauses_ == kPausesPerWatch) {
    stopWatching();
  }
  return threads_.coreIsWanted() && thread_.core().now() >= thread_.sliceEnd();
}

void Parking::stopWatching() {
  watching_ = false;
  pauses_ = 0;
  thread_.core().port().endSpeculation();
}

void Parking::park() {
  clock_.count(kParks);
  parked_ = true;
  if (threads_.coreIsWanted()) {
    thread_.advanceTo(std::max(thread_.core().now(), thread_.sliceEnd()));
  } else {
    thread_.block(thread_.core().now());
  }
  parked_ = false;
  thread_.core().holdUntil(thread_.now());
  noteSideEffect();
  executor_.flushStaleTranslations();
}

void Parking::lost(LineMarks::Loss /*loss*/, Cycle time) {
  stopWatching();
  wake(time);
}

void Parking::onShootdown(const std::vector<GuestAddr>& pages) {
  if (!watching_) return;
  const LineMarks& marks = machine_.caches().marks();
  const auto read = [&](GuestAddr page) {
    return inHeap(page) || marks.hasInPage(thread_.core().id(), PhysAddr{raw(page)});
  };
  if (std::any_of(pages.begin(), pages.end(), read)) lost(LineMarks::Loss::kConflict, 0);
}

void Parking::wake(Cycle time) {
  if (!std::exchange(parked_, false)) return;
  thread_.unblock(std::max({time, thread_.now(), machine_.now()}));
}

}  // namespace sspsim::engine
