#pragma once

#include <string>
#include <vector>

#include "engine/frontend/executor.h"

namespace sspsim::engine {

// The half of a thread that runs the guest's code, as the kernel sees it. sim/ implements
// it, since the OS knows nothing of hardware transactions and parked spin loops.
class UserMode {
 public:
  virtual ~UserMode() = default;

  virtual Executor& executor() = 0;
  // On the thread's fiber. It never ends.
  [[noreturn]] virtual void run() = 0;
  // The instruction that is running, with its symbol and callers.
  virtual std::string where() const = 0;

  // Times a store that the kernel makes to the heap on the thread's behalf.
  virtual void storeFromKernel(const Access& access, uint64_t value) = 0;
  // The thread starts another or ends the process, so untimed set-up is over.
  virtual void endSetup() = 0;

  // The kernel is about to take the thread's core. False if it must not yet, because a hardware
  // transaction has to abort first.
  virtual bool prepareToYield() = 0;
  // The rest is called by other threads too.
  // Another thread waits for a core, so this one must notice the end of its time slice.
  virtual void coreIsWanted(Cycle time) = 0;
  // It must come to the kernel at its next block, for a signal or to leave its core.
  virtual void interrupt(Cycle time) = 0;
  // The page table has changed. `stale` are the frames that a TLB may still lead to.
  virtual void shootDown(const std::vector<GuestAddr>& stale) = 0;
  virtual void abortTransaction() = 0;

  // Its spin loop is being skipped until something that it reads is written.
  virtual bool parked() const = 0;
  // It has been seen in a loop that only a side effect of another thread's can end.
  virtual bool spinning() const = 0;
};

}  // namespace sspsim::engine
