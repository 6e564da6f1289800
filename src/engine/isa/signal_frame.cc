#include "engine/isa/signal_frame.h"

#include <cstddef>
#include <cstring>

#include "engine/isa/cpuid.h"
#include "persist/types.h"

namespace sspsim::engine {
namespace {

constexpr uint64_t kRedZone = 128;
// The bits of RFLAGS that a handler may change.
constexpr uint64_t kUserFlags = kArithmeticFlags | kDirectionFlag;
// In the order of Register.
constexpr std::array<int, kGeneralRegisters> kSlots{
    REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
    REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
// Bits of a page fault's error code.
constexpr greg_t kOfPresentPage = 1, kByWrite = 2, kFromUserMode = 4, kByFetch = 16;
constexpr greg_t kPageFault = 14, kUserSegments = 0x2b000000000033;

// Linux's _fpx_sw_bytes, in bytes that fxsave leaves to software.
struct Extension {
  uint32_t mark, bytesWithEndMark;
  uint64_t components;
  uint32_t bytes;
};
constexpr size_t kExtensionOffset = 464;
constexpr uint32_t kStartMark = 0x46505853, kEndMark = 0x46505845;

greg_t vectorOf(Trap trap) {
  if (trap.signal == SIGFPE) return trap.code == FPE_INTDIV ? 0 : 19;
  return trap.signal == SIGTRAP ? 3 : (trap.signal == SIGILL ? 6 : 13);
}

}  // namespace

SavedFloats::SavedFloats(const FloatState& floats) : state(floats) {
  if (state.upper == decltype(state.upper){}) return;
  const Extension extension{kStartMark, sizeof state + sizeof endMark, kStateComponents,
                            sizeof state};
  std::memcpy(reinterpret_cast<uint8_t*>(this) + kExtensionOffset, &extension, sizeof extension);
  state.header[0] = kStateComponents;
  endMark = kEndMark;
}

size_t SavedFloats::bytes() const {
  uint32_t mark = 0;
  std::memcpy(&mark, reinterpret_cast<const uint8_t*>(this) + kExtensionOffset, sizeof mark);
  return mark == kStartMark ? sizeof state + sizeof endMark : sizeof state.legacy;
}

// The handler finds the stack aligned as after a call.
SignalFrame::Place::Place(uint64_t top, const SavedFloats& saved)
    : floats((top - saved.bytes()) / kLineBytes * kLineBytes),
      frame((floats - sizeof(SignalFrame)) / 16 * 16 - kWordBytes) {}

uint64_t SignalFrame::belowRedZone(const RegisterFile& registers) {
  return registers.get(Register::kRsp) - kRedZone;
}

uint64_t SignalFrame::addressAtReturn(const RegisterFile& registers) {
  return registers.get(Register::kRsp) - kWordBytes;
}

// NOLINTBEGIN(performance-no-int-to-ptr): the guest's addresses, in the host's structures.
SignalFrame::Cause SignalFrame::Cause::of(Trap trap, uint64_t pc) {
  Cause cause{{}, vectorOf(trap)};
  cause.info.si_signo = trap.signal;
  cause.info.si_code = trap.code;
  cause.info.si_addr = reinterpret_cast<void*>(trap.code != SI_KERNEL ? pc : 0);
  return cause;
}

SignalFrame::Cause SignalFrame::Cause::of(Trap trap, const PageFault& fault, bool present) {
  constexpr uint64_t kHalf = uint64_t{1} << 47;
  if (fault.address + kHalf >= 2 * kHalf) return of(Trap::kProtection, 0);  // It is not canonical.
  return {of(trap, fault.address).info, kPageFault,
          kFromUserMode | (present ? kOfPresentPage : 0) |
              (fault.needed == PROT_WRITE ? kByWrite : 0) |
              (fault.needed == PROT_EXEC ? kByFetch : 0)};
}

void SignalFrame::save(const Cause& cause, const RegisterFile& registers, uint64_t pc,
                       Place place) {
  info = cause.info;
  greg_t* saved = context.machine.gregs;
  saved[REG_TRAPNO] = cause.vector;
  saved[REG_ERR] = cause.errorCode;
  saved[REG_CR2] = cause.vector == kPageFault ? static_cast<greg_t>(cause.address()) : 0;
  saved[REG_CSGSFS] = kUserSegments;
  for (unsigned i = 0; i < kGeneralRegisters; ++i) {
    saved[kSlots[i]] = static_cast<greg_t>(registers.get(generalRegister(i)));
  }
  saved[REG_RIP] = static_cast<greg_t>(pc);
  saved[REG_EFL] = static_cast<greg_t>(registers.get(Register::kRflags));
  context.machine.fpregs = reinterpret_cast<fpregset_t>(place.floats);
}
// NOLINTEND(performance-no-int-to-ptr)

void SignalFrame::prepareHandler(RegisterFile& registers, Place place) const {
  registers.resetFloats();
  registers.set(Register::kRflags, registers.get(Register::kRflags) & ~kDirectionFlag);
  registers.set(Register::kRsp, place.frame);
  registers.set(Register::kRax, 0);
  registers.set(Register::kRdi, info.si_signo);
  registers.set(Register::kRsi, place.frame + offsetof(SignalFrame, info));
  registers.set(Register::kRdx, place.frame + offsetof(SignalFrame, context));
}

uint64_t SignalFrame::restore(RegisterFile& registers) const {
  const greg_t* saved = context.machine.gregs;
  for (unsigned i = 0; i < kGeneralRegisters; ++i) {
    registers.set(generalRegister(i), saved[kSlots[i]]);
  }
  registers.set(Register::kRflags,
                (registers.get(Register::kRflags) & ~kUserFlags) | (saved[REG_EFL] & kUserFlags));
  return saved[REG_RIP];
}

}  // namespace sspsim::engine
