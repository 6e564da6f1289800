// What Linux on x86-64 puts on the stack for a signal handler.
#pragma once

#include <csignal>

#include "engine/isa/faults.h"
#include "engine/isa/registers.h"

namespace sspsim::engine {

// The x87 and vector registers. While the vectors' upper halves are zero it has only fxsave's part,
// which Linux takes to mean that.
struct SavedFloats {
  SavedFloats() = default;
  explicit SavedFloats(const FloatState& floats);

  // What its first part says that it has.
  size_t bytes() const;

  FloatState state{};
  uint32_t endMark = 0;
};

struct SignalFrame {
  struct Cause {
    static Cause of(Trap trap, uint64_t pc);
    static Cause of(Trap trap, const PageFault& fault, bool present);
    uint64_t address() const { return reinterpret_cast<uint64_t>(info.si_addr); }

    siginfo_t info;
    greg_t vector = 0, errorCode = 0;
  };
  // Where the two parts go, below the top of a stack.
  struct Place {
    Place(uint64_t top, const SavedFloats& saved);
    uint64_t floats, frame;
  };

  // The top of the thread's own stack, below what the running function may use.
  static uint64_t belowRedZone(const RegisterFile& registers);
  // Where the frame is when its handler has returned.
  static uint64_t addressAtReturn(const RegisterFile& registers);

  // `pc` is where the interrupted code will go on.
  void save(const Cause& cause, const RegisterFile& registers, uint64_t pc, Place place);
  // Sets the registers that the handler starts with, but for its address.
  void prepareHandler(RegisterFile& registers, Place place) const;
  uint64_t floatsAddress() const { return reinterpret_cast<uint64_t>(context.machine.fpregs); }
  // Returns the address at which the interrupted code goes on.
  uint64_t restore(RegisterFile& registers) const;

  uint64_t returnAddress;
  struct {
    uint64_t flags, link;
    stack_t stack;
    mcontext_t machine;
    uint64_t mask;
  } context;
  siginfo_t info;
};

}  // namespace sspsim::engine
