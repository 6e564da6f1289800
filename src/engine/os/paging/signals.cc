#include "engine/os/paging/signals.h"

#include <sys/ucontext.h>

#include <csignal>

#include "engine/os/threads/process.h"

namespace sspsim::engine {
namespace {

const Parameter kSignalLatency{"os.signal_latency",
                               Kind::kTime,
                               kUs,
                               {0, 1000 * kUs},
                               "From a page fault to the first instruction of the guest's SIGSEGV "
                               "handler. An assumption."};
const Stat kSignals{"os.signals", "signals", "Page faults passed to the guest's handler."};

constexpr uint64_t kRedZone = 128, kMostRepeats = 10000, kPageFaultVector = 14;
constexpr uint64_t kDirectionFlag = 0x400, kUserFlags = 0xcd5;
constexpr uint64_t kLeastStackBytes = 2048;
// In the order of Cpu::kGprs.
constexpr std::array<int, 16> kSlots{REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                     REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                     REG_R12, REG_R13, REG_R14, REG_R15};

struct Frame {
  uint64_t returnAddress;
  struct {
    uint64_t flags, link;
    stack_t stack;
    mcontext_t machine;
    uint64_t mask;
  } context;
  siginfo_t info;
};

uint64_t bitOf(uint64_t signal) { return uint64_t{1} << (signal - 1); }

const char* verbOf(unsigned needed) {
  return needed == PROT_EXEC ? "jump to " : (needed == PROT_WRITE ? "write to " : "read of ");
}

// Unicorn has two bits for each x87 register's tag, and fxsave one.
_libc_fpstate saveFloats(const Cpu& cpu) {
  _libc_fpstate state{};
  state.cwd = cpu.get(UC_X86_REG_FPCW);
  state.swd = cpu.get(UC_X86_REG_FPSW);
  state.mxcsr = cpu.get(UC_X86_REG_MXCSR);
  const uint64_t tags = cpu.get(UC_X86_REG_FPTAG);
  for (int i = 0; i < 8; ++i) {
    if ((tags >> 2 * i & 3) != 3) state.ftw |= 1 << i;
    cpu.getWide(UC_X86_REG_ST0 + i, &state._st[i]);
  }
  for (int i = 0; i < 16; ++i) cpu.getWide(UC_X86_REG_XMM0 + i, &state._xmm[i]);
  return state;
}

void restoreFloats(Cpu& cpu, const _libc_fpstate& state) {
  cpu.set(UC_X86_REG_FPCW, state.cwd);
  cpu.set(UC_X86_REG_FPSW, state.swd);
  cpu.set(UC_X86_REG_MXCSR, state.mxcsr);
  uint64_t tags = 0;
  for (int i = 0; i < 8; ++i) {
    if ((state.ftw >> i & 1) == 0) tags |= uint64_t{3} << 2 * i;
    cpu.setWide(UC_X86_REG_ST0 + i, &state._st[i]);
  }
  cpu.set(UC_X86_REG_FPTAG, tags);
  for (int i = 0; i < 16; ++i) cpu.setWide(UC_X86_REG_XMM0 + i, &state._xmm[i]);
}

bool onAlternateStack(const Thread& thread) {
  return thread.cpu.get(UC_X86_REG_RSP) - thread.signals.stack - 1 < thread.signals.stackBytes;
}

// NOLINTBEGIN(performance-no-int-to-ptr): the guest's addresses, in the host's structures.
stack_t describeStack(const Thread& thread) {
  const SignalState& state = thread.signals;
  const int inUse = onAlternateStack(thread) ? SS_ONSTACK : 0;
  stack_t stack{};
  stack.ss_sp = reinterpret_cast<void*>(state.stack);
  stack.ss_flags = state.stackBytes == 0 ? SS_DISABLE : inUse;
  stack.ss_size = state.stackBytes;
  return stack;
}

Frame frameOf(const Thread& thread, const PageFault& fault, bool mapped, uint64_t floats) {
  Frame frame{};
  greg_t* saved = frame.context.machine.gregs;
  const auto keep = [&](int slot, uint64_t value) { saved[slot] = static_cast<greg_t>(value); };
  for (size_t i = 0; i < kSlots.size(); ++i) keep(kSlots[i], thread.cpu.get(Cpu::kGprs[i]));
  keep(REG_RIP, thread.cpu.get(UC_X86_REG_RIP));
  keep(REG_EFL, thread.cpu.get(UC_X86_REG_RFLAGS));
  keep(REG_TRAPNO, kPageFaultVector);
  keep(REG_CR2, fault.address);
  // The error code's bits: from user mode, by a write, by a fetch.
  keep(REG_ERR, 4 | (fault.needed == PROT_WRITE ? 2 : 0) | (fault.needed == PROT_EXEC ? 16 : 0));
  frame.context.machine.fpregs = reinterpret_cast<fpregset_t>(floats);
  frame.context.stack = describeStack(thread);
  frame.context.mask = thread.signals.blocked;
  frame.info.si_signo = SIGSEGV;
  frame.info.si_code = mapped ? SEGV_ACCERR : SEGV_MAPERR;
  frame.info.si_addr = reinterpret_cast<void*>(fault.address);
  return frame;
}
// NOLINTEND(performance-no-int-to-ptr)

}  // namespace

PageFault::PageFault(uint64_t address, unsigned needed)
    : GuestError("segmentation fault: " + (verbOf(needed) + hex(address))),
      address(address),
      needed(needed) {}

Signals::Signals(Process& process, const Settings& settings)
    : process_(process), settings_(settings) {}

int64_t Signals::action(Thread& thread, uint64_t signal, uint64_t wanted, uint64_t old) {
  if (signal == 0 || signal >= actions_.size()) return -EINVAL;
  if (wanted != 0 && (signal == SIGKILL || signal == SIGSTOP)) return -EINVAL;
  const Action before = actions_[signal];
  if (wanted != 0) thread.copyIn(&actions_[signal], wanted, sizeof(Action));
  if (old != 0) thread.copyOut(old, &before, sizeof before);
  return 0;
}

int64_t Signals::mask(Thread& thread, uint64_t how, uint64_t wanted, uint64_t old) {
  const uint64_t before = thread.signals.blocked;
  if (wanted != 0) {
    if (how > SIG_SETMASK) return -EINVAL;
    uint64_t set = 0;
    thread.copyIn(&set, wanted, sizeof set);
    thread.signals.blocked = std::array{before | set, before & ~set, set}[how];
  }
  if (old != 0) thread.copyOut(old, &before, sizeof before);
  return 0;
}

int64_t Signals::alternateStack(Thread& thread, uint64_t wanted, uint64_t old) {
  const stack_t before = describeStack(thread);
  if (wanted != 0) {
    if (onAlternateStack(thread)) return -EPERM;
    stack_t stack{};
    thread.copyIn(&stack, wanted, sizeof stack);
    if ((stack.ss_flags & SS_DISABLE) != 0) {
      stack = {};
    } else if (stack.ss_size < kLeastStackBytes) {
      return -ENOMEM;
    }
    thread.signals.stack = reinterpret_cast<uint64_t>(stack.ss_sp);
    thread.signals.stackBytes = stack.ss_size;
  }
  if (old != 0) thread.copyOut(old, &before, sizeof before);
  return 0;
}

bool Signals::handlesFaults(const Thread& thread) const {
  constexpr uint64_t kIgnore = 1;
  return actions_[SIGSEGV].handler > kIgnore && (thread.signals.blocked & bitOf(SIGSEGV)) == 0;
}

void Signals::deliver(Thread& thread, const PageFault& fault) {
  Cpu& cpu = thread.cpu;
  SignalState& state = thread.signals;
  const Action action = actions_[SIGSEGV];
  const std::array<uint64_t, 3> which{fault.address, cpu.get(UC_X86_REG_RIP), mappings_};
  if (std::exchange(state.fault, which) != which) state.repeats = 0;
  if (++state.repeats == kMostRepeats) {
    throw GuestError(fault.what() + (", which the handler has returned to " +
                                     std::to_string(kMostRepeats) + " times and not mended"));
  }

  const bool switches =
      (action.flags & SA_ONSTACK) != 0 && state.stackBytes != 0 && !onAlternateStack(thread);
  const uint64_t top =
      switches ? state.stack + state.stackBytes : cpu.get(UC_X86_REG_RSP) - kRedZone;
  const uint64_t floatsAt = (top - sizeof(_libc_fpstate)) / kLineBytes * kLineBytes;
  const uint64_t frameAt = (floatsAt - sizeof(Frame)) / 16 * 16 - kWordBytes;
  const bool mapped = !process_.program.space.isFree(fault.address / kPageBytes * kPageBytes, 1);
  Frame frame = frameOf(thread, fault, mapped, floatsAt);
  frame.returnAddress = action.restorer;
  const _libc_fpstate floats = saveFloats(cpu);
  try {
    thread.copyOut(floatsAt, &floats, sizeof floats);
    thread.copyOut(frameAt, &frame, sizeof frame);
  } catch (const SyscallError&) {
    throw GuestError(fault.what() + std::string(", with no room on the stack for the handler"));
  }

  state.blocked |= action.mask | ((action.flags & SA_NODEFER) != 0 ? 0 : bitOf(SIGSEGV));
  if ((action.flags & SA_RESETHAND) != 0) actions_[SIGSEGV] = {};
  cpu.resetFloats();
  cpu.set(UC_X86_REG_RFLAGS, cpu.get(UC_X86_REG_RFLAGS) & ~kDirectionFlag);
  cpu.set(UC_X86_REG_RSP, frameAt);
  cpu.set(UC_X86_REG_RAX, 0);
  cpu.set(UC_X86_REG_RDI, SIGSEGV);
  cpu.set(UC_X86_REG_RSI, frameAt + offsetof(Frame, info));
  cpu.set(UC_X86_REG_RDX, frameAt + offsetof(Frame, context));
  thread.continueAt(action.handler);
  ++process_.changes;
  if (!process_.timed) return;
  ++process_.stats[kSignals];
  process_.advanceTo(thread.core->drain(0) + settings_.cycles(kSignalLatency));
  thread.core->restartAt(thread.task.time);
}

int64_t Signals::resume(Thread& thread) {
  Cpu& cpu = thread.cpu;
  Frame frame{};
  _libc_fpstate floats{};
  try {
    thread.copyIn(&frame, cpu.get(UC_X86_REG_RSP) - kWordBytes, sizeof frame);
    thread.copyIn(&floats, reinterpret_cast<uint64_t>(frame.context.machine.fpregs), sizeof floats);
  } catch (const SyscallError&) {
    throw GuestError("a signal handler returns to a damaged frame");
  }
  const greg_t* saved = frame.context.machine.gregs;
  for (size_t i = 0; i < kSlots.size(); ++i) cpu.set(Cpu::kGprs[i], saved[kSlots[i]]);
  cpu.set(UC_X86_REG_RFLAGS,
          (cpu.get(UC_X86_REG_RFLAGS) & ~kUserFlags) | (saved[REG_EFL] & kUserFlags));
  restoreFloats(cpu, floats);
  thread.signals.blocked = frame.context.mask;
  thread.continueAt(saved[REG_RIP]);
  return saved[REG_RAX];
}

}  // namespace sspsim::engine
