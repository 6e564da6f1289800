#include "engine/os/paging/shootdowns.h"

#include <algorithm>

namespace sspsim::engine {
namespace {

const Parameter kShootdownLatency{
    "os.shootdown_latency",
    Kind::kTime,
    3850 * kNs,
    {0, 1000 * kUs},
    "What a system call waits for a TLB shootdown, if other cores are running. With the call and "
    "one page it makes the 4 us that the ReCoW paper measured on 32 threads."};
const Parameter kShootdownHandler{"os.shootdown_handler",
                                  Kind::kTime,
                                  500 * kNs,
                                  {0, 1000 * kUs},
                                  "What a shootdown costs each core that it interrupts. An "
                                  "assumption."};
const Parameter kPageLatency{
    "os.page_latency",
    Kind::kTime,
    35 * kNs,
    {0, 1000 * kUs},
    "To remap, unmap or protect one page that is in use. A batch of 128 then costs 66 ns a page, "
    "where the ReCoW paper measured under 70."};
const Stat kShootdowns{"os.shootdowns", "shootdowns", "System calls that interrupted other cores."};
const Stat kPagesChanged{"os.pages_changed", "pages",
                         "Pages in use that were remapped, unmapped or protected."};

}  // namespace

Shootdowns::Shootdowns(const Settings& settings, const GuestClock& clock, AddressSpace& space,
                       const ThreadScheduler& threads, const Cores& cores, const Hardware& hardware)
    : clock_(clock),
      space_(space),
      threads_(threads),
      cores_(cores),
      hardware_(hardware),
      shootdownLatency_(settings.cycles(kShootdownLatency)),
      handlerLatency_(settings.cycles(kShootdownHandler)),
      pageLatency_(settings.cycles(kPageLatency)) {}

void Shootdowns::perform(Thread& thread) {
  const std::vector<GuestAddr> stale = space_.takeStale(), released = space_.takeReleased();
  for (const auto& each : threads_.threads()) {
    if (each->isGuests()) each->user().shootDown(stale);
  }
  for (const GuestAddr page : stale) cores_.forgetPage(page);
  ++count_;
  if (!stale.empty() && clock_.timed()) {
    clock_.count(kPagesChanged, stale.size());
    interruptOthers(thread);
    thread.spend(stale.size() * pageLatency_);
  }
  space_.recycle(released);
}

void Shootdowns::interruptOthers(Thread& thread) {
  const auto runs = [&](const auto& other) {
    return other.get() != &thread && other->state() == Thread::State::kRunning && other->isGuests();
  };
  const ThreadScheduler::Threads& threads = threads_.threads();
  if (std::none_of(threads.begin(), threads.end(), runs)) return;
  clock_.count(kShootdowns);
  for (const auto& other : threads) {
    if (runs(other)) other->core().holdUntil(other->core().now() + handlerLatency_);
  }
  thread.spend(shootdownLatency_);
  // A thread finishes its block on the old translations, so the caller waits for that. It does not
  // wait for one that is stalled on a line, which the caller's own section might hold.
  const auto usesOldTranslations = [&](const auto& other) {
    return runs(other) && other->executor().translationsAreStale() && !other->inKernel() &&
           !other->user().parked() && hardware_.describeWait(other->core().id()).empty();
  };
  while (std::any_of(threads.begin(), threads.end(), usesOldTranslations)) {
    thread.spin();
  }
}

}  // namespace sspsim::engine
