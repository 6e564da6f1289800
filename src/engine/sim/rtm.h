#pragma once

#include <optional>
#include <vector>

#include "engine/cache/line_marks.h"
#include "engine/core/block.h"
#include "engine/frontend/unicorn/cpu.h"
#include "persist/parameters.h"

namespace sspsim::engine {

class Process;
class Thread;

// A thread's hardware transaction, as Intel's RTM defines it. Its stores change the bytes that
// Unicorn runs on, and are undone the moment it is doomed. The thread itself may be suspended then;
// it finishes the abort before it touches memory again.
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
  struct Costs {
    explicit Costs(const Settings& settings);
    const Cycle begin, commit, abort, timer;
  };

  Rtm(Process& process, Thread& thread);

  // From xbegin until the commit, or until the abort has been finished.
  bool open() const { return depth_ != 0; }
  bool doomed() const { return abort_.has_value(); }

  // Carries out the RTM instruction that ends the block, in Unicorn's place.
  void execute(const Block& block);
  // Before a store takes effect.
  void willStore(const Access& access);
  // Does nothing outside a transaction.
  void doom(Abort abort);
  void hearTimer();
  // Restores the registers, and points the thread at its fall-back code.
  void finishAbort();

 private:
  struct Undo {
    uint8_t* bytes;
    uint64_t old;
    unsigned size;
  };

  void lost(LineMarks::Loss loss, Cycle time) override;
  void begin(uint64_t fallback);
  void commit();
  void close(bool committed);
  uint64_t timerTicks() const;

  Process& process_;
  Thread& thread_;
  Cpu::Context checkpoint_;
  uint64_t fallback_ = 0, begunInTick_ = 0;
  unsigned depth_ = 0;
  bool timed_ = false;
  uint8_t code_ = 0;
  std::optional<Abort> abort_;
  Cycle abortedAt_ = 0;
  std::vector<Undo> undo_;
};

}  // namespace sspsim::engine
