#pragma once

#include <optional>
#include <vector>

#include "engine/modules/runtime/notes.h"
#include "engine/os/threads/side_effects.h"
#include "engine/sim/parking.h"

namespace sspsim::engine {

// A thread's hardware transaction, as Intel's RTM defines it. Its stores change the guest's memory
// in place, and are undone the moment that it is doomed to abort. The thread itself may be
// suspended then; it finishes the abort before it touches memory again.
class Rtm : private LineMarks::Holder {
 public:
  enum class Abort : uint8_t {
    kConflict,
    kCapacity,
    kExplicit,
    kFault,
    kSyscall,
    kInterrupt,
    kInstruction
  };

  Rtm(Services& services, Thread& thread, Executor& executor);

  // From xbegin until the commit, or until the abort has been finished.
  bool open() const { return depth_ != 0; }
  bool doomed() const { return abort_.has_value(); }

  // Carries out the RTM instruction that ends the block.
  void execute(const Block& block);
  // Before a store takes effect.
  void willStore(const Access& access);
  // Does nothing outside a transaction.
  void doom(Abort abort);
  // Aborts it if a timer interrupt has fallen due since it began.
  void checkTimer();
  // Restores the registers, and points the thread at its fall-back code.
  void finishAbort();

 private:
  struct Costs {
    explicit Costs(const Settings& settings);
    const Cycle begin, commit, abort, timer;
  };
  struct Undo {
    GuestAddr address;
    uint64_t old;
    unsigned size;
  };

  void lost(LineMarks::Loss loss, Cycle time) override;
  void begin(uint64_t fallback);
  void commit();
  void close(bool committed);
  // Read on first use, so that a run without RTM does not list them among the keys that it read.
  const Costs& costs() { return costs_ ? *costs_ : costs_.emplace(settings_); }
  uint64_t timerTicks();

  const Settings& settings_;
  const GuestClock& clock_;
  SideEffects& sideEffects_;
  const AddressSpace& space_;
  Machine& machine_;
  const HeapView& heap_;
  Notes& notes_;
  ParkingPolicy& parking_;
  Thread& thread_;
  Executor& executor_;
  std::optional<Costs> costs_;
  uint64_t fallback_ = 0, begunAt_ = 0;
  unsigned depth_ = 0;
  bool timed_ = false;
  uint8_t code_ = 0;
  std::optional<Abort> abort_;
  Cycle abortedAt_ = 0;
  std::vector<Undo> undo_;
};

}  // namespace sspsim::engine
