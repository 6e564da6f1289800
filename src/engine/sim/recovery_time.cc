#include "engine/sim/recovery_time.h"

#include "engine/memory/memory_system.h"
#include "persist/nvram.h"

namespace sspsim::engine {
namespace {

struct Outstanding : WriteListener {
  void accepted(WriteId /*id*/) override { writes -= domain != Domain::kMedia ? 1 : 0; }
  void completed(WriteId /*id*/) override { writes -= domain == Domain::kMedia ? 1 : 0; }

  Domain domain{};
  uint64_t writes = 0;
};

}  // namespace

Cycle timeRecovery(const std::vector<Overlay::Step>& steps, const Settings& settings) {
  EventQueue events;
  Stats unused;
  Outstanding outstanding;
  outstanding.domain = static_cast<Domain>(settings[kDomain]);
  MemorySystem memories(settings, events, unused);
  const std::unique_ptr<Memory> nvram = memories.build(kNvram, settings, &outstanding);
  for (const Overlay::Step& step : timedSteps(steps)) {
    if (step.kind == Overlay::Step::kBarrier) {
      while (outstanding.writes != 0) events.runNext();
    } else if (step.kind == Overlay::Step::kWrite) {
      ++outstanding.writes;
      nvram->write(raw(step.address), 0);
    } else {
      const Cycle ready = nvram->read(raw(step.address), events.now());
      while (events.nextTime() <= ready) events.runNext();
      events.advance(ready);
    }
  }
  return events.now();
}

}  // namespace sspsim::engine
