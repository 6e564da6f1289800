#include "engine/sim/parking.h"

#include "engine/os/threads/process.h"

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

Parking::When Parking::whenOf(const Settings& settings) {
  return static_cast<When>(settings[kParking]);
}

bool Parking::pausing(uint64_t pc) {
  if (!process_.parks()) return false;
  if (!watching_) {
    if (++pauses_ < kPausesPerWatch) return false;
    pauses_ = 0;
    watching_ = true;
    pc_ = pc;
    registers_ = thread_.cpu.registers();
    thread_.core->port().watch(*this);
  } else if (pc == pc_ && thread_.cpu.registers() == registers_) {
    park();
  } else if (pc == pc_ || ++pauses_ == kPausesPerWatch) {
    stopWatching();
  }
  return process_.coreIsWanted() && thread_.core->now() >= thread_.sliceEnd;
}

void Parking::stopWatching() {
  watching_ = false;
  pauses_ = 0;
  thread_.core->port().endSpeculation();
}

void Parking::park() {
  ++process_.stats[kParks];
  parked_ = true;
  thread_.task.time = thread_.core->now();
  if (process_.coreIsWanted()) {
    process_.advanceTo(std::max(thread_.task.time, thread_.sliceEnd));
  } else {
    process_.block();
  }
  parked_ = false;
  thread_.core->holdUntil(thread_.task.time);
  stir();
  thread_.flushStaleTlb();
}

void Parking::lost(LineMarks::Loss /*loss*/, Cycle time) {
  stopWatching();
  wake(time);
}

void Parking::hearShootdown(const std::vector<GuestAddr>& pages) {
  if (!watching_) return;
  const LineMarks& marks = process_.machine.caches().marks();
  const auto read = [&](GuestAddr page) {
    return inHeap(page) || marks.hasInPage(thread_.core->id(), PhysAddr{raw(page)});
  };
  if (std::any_of(pages.begin(), pages.end(), read)) lost(LineMarks::Loss::kConflict, 0);
}

void Parking::wake(Cycle time) {
  if (!std::exchange(parked_, false)) return;
  process_.unblock(thread_, std::max({time, thread_.task.time, process_.machine.now()}));
}

}  // namespace sspsim::engine
