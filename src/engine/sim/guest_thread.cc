// How a thread leaves the instruction that it is in: for an abort, a page fault, or for good.
#include "engine/frontend/unicorn/lazy_flags.h"
#include "engine/os/threads/process.h"

namespace sspsim::engine {

void Thread::keepFailure() {
  try {
    throw;
  } catch (const PageFault& fault) {
    tlbStale_ = true;  // Unicorn has been told that the page is nowhere.
    // As on Intel's processors, a transaction's fault never reaches the kernel.
    if (rtm.open()) return rtm.doom(Rtm::Abort::kFault);
    const Kernel& kernel = process_.kernel;
    if (kernel.objects.holds(fault.address) || kernel.signals.handlesFaults(*this)) {
      const uint64_t pc = cpu.get(UC_X86_REG_RIP);
      const auto code = process_.program.space.translate(pc, PROT_EXEC);
      if (code && fault.needed != PROT_EXEC) {
        mendFlags(pc, process_.program.space.bytes(code->address), isHooked(pc));
      }
      fault_ = fault;
      diversion_ = Diversion::kFault;
      return;
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): it is thrown again below.
  }
  diversion_ = Diversion::kStop;
  try {
    throw;
  } catch (RunFailed& error) {
    error.locate(where());
    process_.fail(std::current_exception());
  } catch (...) {
    process_.fail(std::current_exception());
  }
}

void Thread::prepareJump() {
  parking.stir();
  if (process_.timed && fault_) {
    // After a jump to nowhere the thread is in no instruction, and its last block has run whole.
    core->retireUpTo(currentUop());
  }
  if (process_.timed && (fault_ || rtm.doomed())) core->dropRest();
  shortcutUop_ = Block::kNoUop;
  if (rtm.doomed()) {
    rtm.finishAbort();
    if (core->now() >= sliceEnd) process_.yield(*this);
  } else if (fault_) {
    handle(*std::exchange(fault_, std::nullopt));
  }
  flushStaleTlb();
}

void Thread::handle(const PageFault& fault) {
  Kernel& kernel = process_.kernel;
  if (kernel.objects.holds(fault.address)) {
    const auto refusal = kernel.objects.fault(*this, fault.address, fault.needed);
    if (!refusal) {
      cpu.set(UC_X86_REG_RFLAGS, cpu.get(UC_X86_REG_RFLAGS));  // Unicorn keeps them lazily.
      return continueAt(cpu.get(UC_X86_REG_RIP));
    }
    if (!kernel.signals.handlesFaults(*this)) throw GuestError(fault.what() + (": " + *refusal));
  }
  kernel.signals.deliver(*this, fault);
}

void Thread::divert() {
  try {
    if (diversion_ != Diversion::kStop) prepareJump();
  } catch (...) {
    keepFailure();
  }
  if (diversion_ != Diversion::kJump) process_.stop();
  diversion_ = Diversion::kNone;
  shortcutThread = shortcuts_ ? this : nullptr;
  cpu.jump(nextPc_);
}

}  // namespace sspsim::engine
