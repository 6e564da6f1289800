#include "engine/os/threads/process.h"

#include <algorithm>

namespace sspsim::engine {
namespace {

constexpr size_t kMostThreads = 256;

}  // namespace

Process::Process(const Thread::Environment& environment, ThreadScheduler& threads,
                 const ElfFile& elf, MakeUserMode makeUserMode,
                 std::function<void(Thread&)> beforeCleanExit)
    : environment_(environment),
      threads_(threads),
      elf_(elf),
      makeUserMode_(std::move(makeUserMode)),
      beforeCleanExit_(std::move(beforeCleanExit)) {}

size_t Process::liveThreads() const {
  return std::count_if(threads_.threads().begin(), threads_.threads().end(),
                       [](const auto& thread) {
                         return thread->isGuests() && thread->state() != Thread::State::kExited;
                       });
}

Thread& Process::spawn(uint64_t pc) {
  threads_.removeExited();
  if (liveThreads() == kMostThreads) {
    throw GuestError("more than " + std::to_string(kMostThreads) + " threads at once");
  }
  return threads_.add(std::make_unique<Thread>(
      environment_, nextId_++, [&](Thread& thread) { return makeUserMode_(thread, pc); }));
}

Thread& Process::spawnInKernel(Thread::KernelBody body) {
  return threads_.add(std::make_unique<Thread>(environment_, std::move(body)));
}

void Process::requireNoSection(Thread& thread) const {
  if (!thread.inSection()) return;
  throw GuestError("the section begun at " + elf_.describe(thread.section().pc) +
                   " is still open at exit");
}

void Process::exitThread(Thread& thread, int status) {
  requireNoSection(thread);
  if (thread.core().port().hasUnfenced()) thread.fence();  // The core's next thread gets none.
  if (liveThreads() == 1) exit(thread, status);
  threads_.exit(thread);
}

void Process::exit(Thread& thread, int status) {
  if (status == 0) beforeCleanExit_(thread);
  for (const auto& other : threads_.threads()) {
    requireNoSection(*other);
    if (other->isGuests()) other->user().abortTransaction();
  }
  thread.user().endSetup();
  environment_.runLoop.exit({status, thread.now()});
}

}  // namespace sspsim::engine
