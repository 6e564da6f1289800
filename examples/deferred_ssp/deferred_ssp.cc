// An example that derives from `ssp`, and changes three of its policies for machines on which reads
// are slow and persists are quick. The journal, recovery and the planted faults are inherited.
#include "persist/ssp/variant.h"

namespace {

using namespace sspsim;
using namespace sspsim::ssp;

const Parameter kPool{"deferred.pool",
                      Kind::kBytes,
                      32 * kMiB,
                      {0, 4 * kGiB},
                      "Shadow frames, beyond SSP's own, in which idle pages stay split."};
const Parameter kReserve{"deferred.reserve",
                         Kind::kCount,
                         32,
                         {0, 8192},
                         "Pages are consolidated only to keep this many slots free."};
const Parameter kCandidates{"deferred.candidates",
                            Kind::kCount,
                            8,
                            {1, 1024},
                            "Of this many that have been idle longest, the cheapest page goes."};

class DeferredSsp : public Ssp {
 public:
  using Ssp::Ssp;

  // The pool is all the extra space that it ever takes, whatever the size of the heap.
  static uint64_t extraSlots(const Settings& settings) { return settings[kPool] / kPageBytes; }

 protected:
  // A page that stays split until its next use costs no copy at all.
  bool wantsConsolidation(size_t available) const override { return available < reserve_; }

  Slot& pageToGiveUp(const IdlePages& idle) const override {
    const auto end = std::next(idle.begin(), std::min<int64_t>(candidates_, idle.size()));
    return **std::min_element(idle.begin(), end, [](const Slot* a, const Slot* b) {
      return Consolidator::linesToCopy(*a) < Consolidator::linesToCopy(*b);
    });
  }

  // A slot is found by the page's number, so its look-up need not wait for the page walk.
  Cycle fillLatency(CoreId core, const Slot& /*slot*/) override {
    return cache().latency() - std::min(cache().latency(), context_.walkCycles[core]);
  }

 private:
  const uint64_t reserve_ = context_.settings[kReserve];
  const uint64_t candidates_ = context_.settings[kCandidates];
};

const SspVariant<DeferredSsp> kDeferredSsp{
    "deferred-ssp", "SSP that keeps idle pages split in a bounded pool of shadows.", {&kPool}};

}  // namespace
