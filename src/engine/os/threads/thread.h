#pragma once

#include <optional>
#include <string>
#include <type_traits>

#include "engine/base/scheduler.h"
#include "engine/core/core.h"
#include "engine/frontend/unicorn/cpu.h"
#include "engine/frontend/unicorn/shortcut.h"
#include "engine/os/paging/signals.h"
#include "engine/sim/parking.h"
#include "engine/sim/rtm.h"

namespace sspsim::engine {

class Process;

// A guest thread: Unicorn's callbacks, passed on to the core that it runs on. Unicorn calls before
// an access takes effect, and the thread has its own fiber, so any access can stall there for as
// long as it must and still happen exactly once. A fault comes earlier still, from translation.
class Thread {
 public:
  Thread(Process& process, int id, uint64_t pc);

  // The instruction that is running, with its symbol and callers.
  std::string where() const;
  // Times what has run so far, and waits until it is all done. Returns that cycle.
  Cycle settle();
  // System calls' access to guest memory. They throw SyscallError for a bad address.
  void copyIn(void* to, uint64_t address, uint64_t size);
  void copyOut(uint64_t address, const void* from, uint64_t size);
  void flushTlbSoon() {
    tlbStale_ = true;
    if (!probe_) blocksToChores_ = 1;
  }
  void flushStaleTlb();
  bool tlbIsStale() const { return tlbStale_; }

  // Calls a member from Unicorn, through whose frames no exception may pass.
  template <auto Member, typename... Arguments>
  static auto guarded(void* self, Arguments... arguments) {
    Thread& thread = *static_cast<Thread*>(self);
    try {
      const Resumption resumption{thread};
      if constexpr (std::is_void_v<decltype((thread.*Member)(arguments...))>) {
        (thread.*Member)(arguments...);
        if (thread.diversion_ == Diversion::kNone) return;
      } else {
        const auto result = (thread.*Member)(arguments...);
        if (thread.diversion_ == Diversion::kNone) return result;
      }
    } catch (...) {
      thread.keepFailure();
    }
    thread.divert();
  }
  // Once the present call from Unicorn ends, the thread drops its instruction and goes on there.
  void continueAt(uint64_t pc) {
    diversion_ = Diversion::kJump;
    nextPc_ = pc;
  }
  // Times an access, and returns where its bytes are; or returns null, having done nothing.
  template <typename Word, bool kStore>
  uint8_t* takeShortcut(uint64_t address, Word value);

  const int id;
  Cpu cpu;
  Task task;
  Core* core = nullptr;
  Rtm rtm;
  Parking parking;
  SignalState signals;
  // If it is set, the thread runs this in place of the guest's code. It must not return.
  std::function<void(Thread&)> kernelBody;

  enum class State : uint8_t { kRunning, kWantsCore, kSleeping, kExited };
  State state = State::kWantsCore;
  Cycle sliceEnd = 0, alarm = kNever;
  uint64_t clearOnExit = 0;  // CLONE_CHILD_CLEARTID's address.
  uint64_t futex = 0;        // What it sleeps on, if anything.
  bool beginning = false;    // Its BEGIN is on its way to the hardware.
  bool inKernel = false;     // It will flush a stale TLB before it goes on.
  uint64_t sectionPc = 0;    // Where its latest section began.
  // The value of Process::changes under which it was seen to go round and round.
  uint64_t spinningAt = ~uint64_t{0};

 private:
  struct Probe {
    uint64_t pc;
    Cpu::Registers registers;
    unsigned blocksLeft;
  };

  // Other threads may have run during a call from Unicorn.
  struct Resumption {
    ~Resumption() { shortcutThread = thread.shortcuts_ ? &thread : nullptr; }
    Thread& thread;
  };

  enum class Diversion : uint8_t { kNone, kJump, kFault, kStop };

  // Decides what the exception that is being handled leads to: an abort, a signal or the end.
  void keepFailure();
  [[noreturn]] void divert();
  void prepareJump();
  void handle(const PageFault& fault);
  void installHooks();
  void installBareHooks();
  void hookTrapsNear(uint64_t address);
  bool isHooked(uint64_t pc) const;
  void main();

  void onBlock(uint64_t pc, uint32_t size);
  [[gnu::noinline]] void enterNotable();
  void onLoad(uint64_t address, int size);
  void onStore(uint64_t address, int size, int64_t value);
  void onPossibleTrap(uint64_t pc);
  void flush(const Instruction& instruction);
  bool onTranslate(uint64_t address, uc_mem_type type, uc_tlb_entry* entry);
  void onFault(uint64_t address, uc_mem_type type) const;
  void onSyscall();
  void onTimestamp(bool withCore);
  void onException(uint32_t number);
  bool onInvalid();

  Translation translate(uint64_t address, unsigned needed);
  // For the kernel's copies, which bring an object's pages in. Throws SyscallError.
  Translation reach(uint64_t address, unsigned needed);
  Access accessAt(GuestAddr address, unsigned size, unsigned needed);
  void store(uint16_t uop, const Access& access, uint64_t value);
  uint64_t currentPc() const;
  uint16_t currentUop() const;
  uint16_t uopOfAccess(bool store);
  void ring(GuestAddr address, unsigned size, uint64_t value);
  void claim(GuestAddr address, uint64_t size, bool writes);
  void chores(uint64_t pc);
  void lookForSpin(uint64_t pc);

  Process& process_;
  const uint64_t startPc_;
  uint64_t status_ = SSP_STATUS_COMMITTED;  // Of its last END, on whichever core that was.
  Diversion diversion_ = Diversion::kNone;
  uint64_t nextPc_ = 0;
  std::optional<PageFault> fault_;
  Block* block_ = nullptr;
  size_t accesses_ = 0;  // Made by this run of the block.
  const bool shortcuts_;
  uint16_t shortcutUop_ = Block::kNoUop;  // During a shortcut, when Unicorn's PC is behind.
  PageCache pages_;

  std::vector<bool> trapsHooked_;
  unsigned blocksToChores_ = 1;
  uint64_t faultingPage_ = 0;
  bool tlbStale_ = false;
  bool tlbCramped_ = false;  // Its flush is for the host's speed, so no shootdown waits for it.
  uint64_t translations_ = 0, growTlbAt_ = 1024;
  uint64_t changesSeen_ = 0;
  std::optional<Probe> probe_;
};

}  // namespace sspsim::engine
