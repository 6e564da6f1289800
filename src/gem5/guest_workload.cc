#include "gem5/guest_workload.h"

#include <cerrno>

#include "cpu/thread_context.hh"
#include "gem5/failure.h"
#include "mem/se_translating_port_proxy.hh"
#include "sim/system.hh"

namespace sspsim::gem5_host {
namespace {

namespace reg = gem5::X86ISA::int_reg;

constexpr uint64_t kYield = 24, kClone = 56, kFork = 57, kVfork = 58, kExit = 60, kExitGroup = 231,
                   kOpen = 2, kSetAffinity = 203, kTgkill = 234, kOpenAt = 257, kClone3 = 435;
constexpr uint64_t kSigabrt = 6, kCloneThread = 0x10000;
constexpr const char* kNoFork = "the guest starts another process, and sspsim simulates only one";

}  // namespace

void Workload::syscall(gem5::ThreadContext* thread) {
  if (listener_ == nullptr) failInput("an SspWorkload needs an SspController in its System");
  const uint64_t number = thread->getReg(reg::Rax);
  const bool last = number == kExitGroup || (number == kExit && system->threads.numRunning() == 1);
  if (last || !listener_->running()) {
    listener_->guestExits(static_cast<uint8_t>(thread->getReg(reg::Rdi)));
    thread->halt();
    return;
  }
  if (number == kTgkill) {
    const uint64_t signal = thread->getReg(reg::Rdx);
    if (signal == kSigabrt) failRun("the guest called abort()");
    if (signal != 0) failRun("the guest raised signal " + std::to_string(signal));
  }
  if (number == kFork || number == kVfork) failRun(kNoFork);
  if (number == kOpen || number == kOpenAt) {
    std::string path;
    gem5::SETranslatingPortProxy(thread).tryReadString(
        path, thread->getReg(number == kOpen ? reg::Rdi : reg::Rsi));
    if (path.rfind("/pmem/", 0) == 0) {
      failRun("the guest opens " + path + ", and only the built-in engine has /pmem");
    }
  }
  // gem5 would report success, and do nothing.
  if (number == kSetAffinity) {
    warn_once("sspsim: gem5 cannot pin a thread, so sched_setaffinity failed with ENOSYS");
    return thread->setReg(reg::Rax, static_cast<gem5::RegVal>(-ENOSYS));
  }
  if (number == kExit) listener_->threadExits(thread->contextId());
  if (number != kYield) listener_->systemCall();
  inputs_.before(thread);
  if (number == kClone || number == kClone3) {
    clone(thread);
  } else {
    EmuLinux::syscall(thread);
  }
}

void Workload::clone(gem5::ThreadContext* parent) {
  const uint64_t first = parent->getReg(reg::Rdi);
  const uint64_t flags = parent->getReg(reg::Rax) == kClone
                             ? first
                             : gem5::SETranslatingPortProxy(parent).read<uint64_t>(first);
  if ((flags & kCloneThread) == 0) failRun(kNoFork);
  if (system->threads.findFree() == nullptr) {
    failRun("the guest has more threads than the " + std::to_string(system->threads.size()) +
            " core(s), and gem5 needs a core for each, the main thread included: raise "
            "cpu.cores");
  }
  listener_->threadStarts();
  EmuLinux::syscall(parent);
}

}  // namespace sspsim::gem5_host
