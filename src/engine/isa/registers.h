// The registers of x86-64 that the rest of the engine reads and writes.
#pragma once

#include <sys/ucontext.h>

#include <array>
#include <cstdint>

namespace sspsim::engine {

// The general registers come first, in the order of their encodings.
enum class Register : uint8_t {
  kRax,
  kRcx,
  kRdx,
  kRbx,
  kRsp,
  kRbp,
  kRsi,
  kRdi,
  kR8,
  kR9,
  kR10,
  kR11,
  kR12,
  kR13,
  kR14,
  kR15,
  kRflags,
  kFsBase,
  kGsBase,
};
constexpr unsigned kGeneralRegisters = 16, kVectorRegisters = 16;
constexpr Register generalRegister(unsigned number) { return static_cast<Register>(number); }
constexpr uint16_t maskOf(Register general) { return 1U << static_cast<unsigned>(general); }

// Bits of RFLAGS.
constexpr uint64_t kZeroFlag = 0x40, kDirectionFlag = 0x400, kArithmeticFlags = 0x8d5;

// The x87 and vector registers, as xsave lays them out.
struct FloatState {
  using Half = std::array<uint64_t, 2>;

  _libc_fpstate legacy;  // All that fxsave has.
  std::array<uint64_t, 8> header;
  std::array<Half, kVectorRegisters> upper;
};

// The general, vector and x87 registers, only to be compared with an earlier snapshot.
using RegisterSnapshot = std::array<uint64_t, kGeneralRegisters + 4 * kVectorRegisters + 10>;

// One thread's registers, as they are before the instruction at pc().
class RegisterFile {
 public:
  virtual ~RegisterFile() = default;

  virtual uint64_t pc() const = 0;
  virtual uint64_t get(Register name) const = 0;
  virtual void set(Register name, uint64_t value) = 0;
  virtual FloatState floats() const = 0;
  virtual void setFloats(const FloatState& state) = 0;
  // To what a program starts with.
  virtual void resetFloats() = 0;
};

}  // namespace sspsim::engine
