#include "persist/ssp/shootdown.h"

namespace sspsim::ssp {
namespace {

const Parameter kFlip{
    "ssp.flip",
    {"message", "shootdown"},
    "How other cores' TLBs learn of a flip: by flip-current-bit, or by losing their entry."};
const Parameter kLatency{"ssp.shootdown_latency",
                         Kind::kTime,
                         kUs,
                         {0, 1000 * kUs},
                         "How long the storing core waits for a shootdown. An assumption."};
const Parameter kHandler{"ssp.shootdown_handler",
                         Kind::kTime,
                         500 * kNs,
                         {0, 1000 * kUs},
                         "What a shootdown costs each core that it interrupts. An assumption."};
const Stat kShootdowns{"ssp.shootdowns", "shootdowns",
                       "First stores that interrupted other cores."};

}  // namespace

Shootdown::Shootdown(const Context& context)
    : context_(context),
      enabled_(context.settings[kFlip] == 1),
      latency_(enabled_ || !context.superpageTlbs.empty() ? context.settings.cycles(kLatency) : 0),
      handler_(enabled_ || !context.superpageTlbs.empty() ? context.settings.cycles(kHandler) : 0),
      cores_(context.cores) {}

bool Shootdown::clear(CoreId core, Slot& slot) {
  if (!enabled_) return true;
  Phase& phase = cores_[core].phase;
  const uint64_t others = slot.tlbs & ~(uint64_t{1} << core);
  if (phase == Phase::kIdle && others != 0) {
    phase = Phase::kWaiting;
    ++context_.stats[kShootdowns];
    context_.host.after(latency_, [this, core] {
      cores_[core].phase = Phase::kAnswered;
      context_.host.wake(core);
    });
  }
  if (phase == Phase::kWaiting) return false;
  phase = Phase::kIdle;
  forEachBit(others, [&](CoreId other) {
    Tlb& tlb = context_.tlbs[other];
    tlb.remove(*tlb.find(heapKey(slot.page)));
    interrupt(other);
  });
  slot.tlbs &= ~others;
  return true;
}

}  // namespace sspsim::ssp
