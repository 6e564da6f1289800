// The front end executes the guest's instructions, and reports what the timing model needs to know
// of them. This is all that the rest of the engine knows of it.
#pragma once

#include <exception>
#include <memory>
#include <vector>

#include "engine/core/block.h"
#include "engine/frontend/guest_memory.h"
#include "engine/isa/cpuid.h"
#include "engine/isa/faults.h"
#include "engine/isa/registers.h"
#include "persist/parameters.h"

namespace sspsim::engine {

// Is told what one thread is about to do. Each call comes before the instruction takes effect, and
// may suspend the thread's fiber for as long as it must; the access then happens exactly once. If
// the call throws, or Executor::continueAt is called meanwhile, the access does not happen and
// redirect follows. A `uop` indexes the current block's micro-ops, or is Block::kNoUop.
class ExecutorClient {
 public:
  struct Timestamp {
    uint64_t cycles;
    CoreId core;
  };

  // Instructions that have run with no call.
  struct Stretch {
    uint64_t instructions;
    uint64_t repeats;     // Those of them that were further rounds of a string instruction.
    bool changedMemory;   // Stores to the stack aside.
    uint64_t nextAccess;  // The address of the access that it stopped at, if it did.
  };

  virtual ~ExecutorClient() = default;

  // These four are the access path, which binding.h calls directly.
  // How many instructions may run from here as a Stretch.
  virtual uint64_t allowance() const = 0;
  virtual void enterBlock(const Block& block) = 0;
  // An access wider than 8 B comes in pieces, with the same micro-op.
  virtual void load(uint16_t uop, const Access& access) = 0;
  // `bytes` is what it will overwrite. The instruction's results may be in the registers already.
  virtual void store(uint16_t uop, const Access& access, uint64_t value, const uint8_t* bytes) = 0;

  // With true, its stores to the heap are then taken back and made again, each with a call.
  virtual bool ran(const Stretch& stretch) = 0;

  // The load reads whatever this leaves in the page's bytes.
  virtual void loadDoorbell(uint16_t uop, GuestAddr address, unsigned size) = 0;
  virtual void storeDoorbell(uint16_t uop, GuestAddr address, unsigned size, uint64_t value) = 0;
  // clwb, clflushopt or clflush, of a virtual address that has not been checked.
  virtual void flush(uint16_t uop, uint64_t address) = 0;
  // The client carries out the RTM instruction that ends the block, and calls continueAt.
  virtual void executeRtm(const Block& block) = 0;
  virtual void syscall() = 0;
  virtual Timestamp readTimestamp() = 0;
  // For these two the client throws, or calls continueAt.
  virtual void raise(Trap trap) = 0;
  virtual void refuse(const Refusal& refusal) = 0;

  // The thread has left its instruction. `error` is a PageFault, or what a call above threw, or
  // null. When this returns, the thread goes on where continueAt last said. It must not throw.
  virtual void redirect(std::exception_ptr error) = 0;
};

// Runs one thread.
class Executor : public RegisterFile {
 public:
  // On the thread's own fiber. It never ends: the client leaves the fiber.
  [[noreturn]] virtual void run(uint64_t pc) = 0;
  // Null until the first has been entered.
  virtual const Block* block() const = 0;
  // The first micro-op of the instruction at pc(); Block::kNoUop if that is not in the block.
  uint16_t currentUop() const {
    const Instruction* instruction = block() != nullptr ? block()->instructionAt(pc()) : nullptr;
    return instruction != nullptr ? instruction->firstUop : Block::kNoUop;
  }

  // Takes effect when the current call to the client ends. Another thread may call it.
  virtual void continueAt(uint64_t pc) = 0;
  // During a system call or a trap: where continueAt has said, or else the next instruction.
  virtual uint64_t nextPc() const = 0;

  // For hardware transactions: keeps all the registers, and puts them back.
  virtual void checkpoint() = 0;
  virtual void rollBack() = 0;
  virtual RegisterSnapshot snapshot() const = 0;

  // The executor caches translations, apart from the simulated TLB. Once they are marked stale it
  // may still use them until flushStaleTranslations, or until it is redirected.
  virtual void markTranslationsStale() = 0;
  virtual bool translationsAreStale() const = 0;
  // Not from load or store.
  virtual void flushStaleTranslations() = 0;
};

// What the executors of one process share, such as its decoded blocks.
class FrontEnd {
 public:
  FrontEnd(GuestMemory& memory, const Settings& settings, IsaLevel level);
  ~FrontEnd();

  IsaLevel level() const;

  // Where each block starts, in the order of translation, from the `first`.
  std::vector<uint64_t> translated(size_t first) const;
  // Translates a block before it is run. Throws PageFault unless that is executable.
  void prepare(uint64_t pc);

  // Frees what only a Stretch needs.
  void dropQuickCode();

  // binding.h defines this, for the one client that it binds.
  template <typename Client>
  std::unique_ptr<Executor> makeExecutor(Client& client);

  struct Shared;

 private:
  const std::unique_ptr<Shared> shared_;
};

}  // namespace sspsim::engine
