#include "engine/isa/signal_frame.h"

#include <cstddef>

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
constexpr greg_t kByWrite = 2, kFromUserMode = 4, kByFetch = 16;

}  // namespace

// The handler finds the stack aligned as after a call.
SignalFrame::Place::Place(uint64_t top)
    : floats((top - sizeof(_libc_fpstate)) / kLineBytes * kLineBytes),
      frame((floats - sizeof(SignalFrame)) / 16 * 16 - kWordBytes) {}

uint64_t SignalFrame::belowRedZone(const RegisterFile& registers) {
  return registers.get(Register::kRsp) - kRedZone;
}

uint64_t SignalFrame::addressAtReturn(const RegisterFile& registers) {
  return registers.get(Register::kRsp) - kWordBytes;
}

// NOLINTBEGIN(performance-no-int-to-ptr): the guest's addresses, in the host's structures.
void SignalFrame::describe(const PageFault& fault, bool mapped) {
  greg_t* saved = context.machine.gregs;
  saved[REG_TRAPNO] = 14;
  saved[REG_CR2] = static_cast<greg_t>(fault.address);
  saved[REG_ERR] = kFromUserMode | (fault.needed == PROT_WRITE ? kByWrite : 0) |
                   (fault.needed == PROT_EXEC ? kByFetch : 0);
  info.si_signo = SIGSEGV;
  info.si_code = mapped ? SEGV_ACCERR : SEGV_MAPERR;
  info.si_addr = reinterpret_cast<void*>(fault.address);
}

void SignalFrame::save(const RegisterFile& registers, Place place) {
  greg_t* saved = context.machine.gregs;
  for (unsigned i = 0; i < kGeneralRegisters; ++i) {
    saved[kSlots[i]] = static_cast<greg_t>(registers.get(generalRegister(i)));
  }
  saved[REG_RIP] = static_cast<greg_t>(registers.pc());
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
