#include "engine/sim/untimed_ending.h"

#include "engine/os/loader/program.h"
#include "engine/os/threads/thread_scheduler.h"
#include "engine/sim/logical_heap.h"

namespace sspsim::engine {
namespace {

const Parameter kAfterRegion{
    "sim.after_region",
    {"auto", "timed", "untimed"},
    "How the guest runs after its first ROI_END. `untimed` is faster, and allows no second region. "
    "`auto` is that for the bundled workloads. It changes no stat."};

}  // namespace

UntimedEnding::UntimedEnding(Services& services, bool allowed) : services_(services) {
  enum Choice : uint8_t { kAuto, kTimed, kUntimed };
  const uint64_t choice = services.get<Settings>()[kAfterRegion];
  const bool bundled = services.get<Program>().elf().asksForBaseline();
  wanted_ = allowed && (choice == kUntimed || (choice == kAuto && bundled));
}

void UntimedEnding::begin(Thread& thread) {
  const auto& threads = services_.get<ThreadScheduler>().threads();
  const auto inSection = [](const auto& each) {
    return each->section().beginning || each->inSection();
  };
  if (!wanted_ || std::any_of(threads.begin(), threads.end(), inSection)) return;
  begun_ = true;
  services_.get<GuestClock>().stopTiming();
  services_.get<LogicalHeap>().leaveNvram();
  // No store will pass the caches again, to abort a transaction or to wake a parked thread.
  for (const auto& each : threads) {
    if (!each->isGuests()) continue;
    each->user().abortTransaction();
    each->user().interrupt(thread.now());
  }
}

void UntimedEnding::refuseRegion() const {
  if (!begun_) return;
  throw BadInput("this program has a second measured region, so set sim.after_region to timed");
}

}  // namespace sspsim::engine
