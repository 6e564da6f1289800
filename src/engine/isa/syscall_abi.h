// How Linux on x86-64 passes system calls, and starts a thread.
#pragma once

#include <array>
#include <cerrno>

#include "engine/isa/registers.h"

namespace sspsim::engine {

// Thrown to make a system call fail with this errno.
struct SyscallError {
  int number;
};

// Thrown by a system call that a signal has cut short. It fails with EINTR, or is made again.
struct Interrupted {
  bool restartsAfterHandler;  // If that has SA_RESTART.
};

using SyscallArguments = std::array<uint64_t, 6>;

struct SyscallRequest {
  explicit SyscallRequest(const RegisterFile& registers)
      : number(registers.get(Register::kRax)),
        arguments{registers.get(Register::kRdi), registers.get(Register::kRsi),
                  registers.get(Register::kRdx), registers.get(Register::kR10),
                  registers.get(Register::kR8),  registers.get(Register::kR9)} {}

  uint64_t number;
  SyscallArguments arguments;
};

// An error is a negated errno.
inline void setSyscallResult(RegisterFile& registers, int64_t result) {
  registers.set(Register::kRax, result);
}

// Gives a new thread the registers with which it returns from its parent's clone.
inline void inheritRegisters(RegisterFile& child, const RegisterFile& parent, uint64_t stack) {
  for (unsigned i = 0; i < kGeneralRegisters; ++i) {
    child.set(generalRegister(i), parent.get(generalRegister(i)));
  }
  for (const Register name : {Register::kRflags, Register::kFsBase, Register::kGsBase}) {
    child.set(name, parent.get(name));
  }
  child.setFloats(parent.floats());
  child.set(Register::kRsp, stack);
  setSyscallResult(child, 0);
}

}  // namespace sspsim::engine
