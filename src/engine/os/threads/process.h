#pragma once

#include "engine/os/loader/elf_file.h"
#include "engine/os/threads/thread_scheduler.h"

namespace sspsim::engine {

// Makes the guest's threads, and ends them and the run.
class Process {
 public:
  static constexpr int kId = 1000;  // Also that of its first thread.
  static constexpr int kUser = 1;   // And its group.

  static constexpr size_t kLongestName = 15;  // Of a thread.

  // Makes the user mode of a thread that starts at `pc`.
  using MakeUserMode = std::function<std::unique_ptr<UserMode>(Thread&, uint64_t pc)>;

  // `beforeCleanExit` may suspend the thread that ends the process with status 0.
  Process(const Thread::Environment& environment, ThreadScheduler& threads, const ElfFile& elf,
          MakeUserMode makeUserMode, std::function<void(Thread&)> beforeCleanExit);

  // Each new thread runs once ThreadScheduler::start is called for it.
  Thread& spawn(uint64_t pc);
  // It does not keep the guest alive.
  Thread& spawnInKernel(Thread::KernelBody body);
  size_t liveThreads() const;
  bool everThreaded() const { return nextId_ > kId + 1; }
  // Before the first thread is made: each will keep its CallStack.
  void followCalls() { followsCalls_ = true; }
  bool followsCalls() const { return followsCalls_; }

  // For the running thread. The last of the guest's ends the process.
  [[noreturn]] void exitThread(Thread& thread, int status);
  [[noreturn]] void exit(Thread& thread, int status);

 private:
  void requireNoSection(Thread& thread) const;

  const Thread::Environment environment_;
  ThreadScheduler& threads_;
  const ElfFile& elf_;
  const MakeUserMode makeUserMode_;
  const std::function<void(Thread&)> beforeCleanExit_;
  int nextId_ = kId;
  bool followsCalls_ = false;
};

}  // namespace sspsim::engine
