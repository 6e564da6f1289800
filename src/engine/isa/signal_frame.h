// What Linux on x86-64 puts on the stack for a signal handler.
#pragma once

#include <csignal>

#include "engine/isa/faults.h"
#include "engine/isa/registers.h"

namespace sspsim::engine {

struct SignalFrame {
  // Where the two parts go, below the top of a stack.
  struct Place {
    explicit Place(uint64_t top);
    uint64_t floats, frame;
  };

  // The top of the thread's own stack, below what the running function may use.
  static uint64_t belowRedZone(const RegisterFile& registers);
  // Where the frame is when its handler has returned.
  static uint64_t addressAtReturn(const RegisterFile& registers);

  // `mapped` says whether the address has a mapping, which then forbids the access.
  void describe(const PageFault& fault, bool mapped);
  void save(const RegisterFile& registers, Place place);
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
