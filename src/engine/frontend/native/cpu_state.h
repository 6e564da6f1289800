#pragma once

#include <array>

#include "engine/isa/registers.h"

namespace sspsim::engine {

// A thread's registers, laid out for translated code to load and store.
struct CpuState {
  static constexpr uint32_t kInitialMxcsr = 0x1f80;

  // As fnsave lays it out.
  struct X87 {
    uint32_t control = 0x37f, status = 0, tags = 0xffff;
    std::array<uint32_t, 4> lastInstruction{};  // Kept zero, since they are the host's addresses.
    std::array<uint8_t, 80> stack{};
  };
  struct alignas(32) Vector {
    FloatState::Half low, high;
  };

  uint64_t get(Register name) const;
  void set(Register name, uint64_t value);
  FloatState floats() const;
  void setFloats(const FloatState& state);
  void resetFloats();
  RegisterSnapshot snapshot() const;

  std::array<uint64_t, kGeneralRegisters> general{};
  uint8_t overflow = 0, lowFlags = 0;  // As seto and lahf leave them in AX.
  uint32_t mxcsr = kInitialMxcsr;
  int64_t step = 1;  // Of string instructions: -1 if the direction flag is set.
  uint64_t inertFlags = 0, fsBase = 0, gsBase = 0;
  std::array<Vector, kVectorRegisters> vectors{};
  X87 x87;
};

}  // namespace sspsim::engine
