#pragma once

#include <csignal>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/core.h"
#include "engine/os/threads/call_stack.h"
#include "engine/os/threads/guest_clock.h"
#include "engine/os/threads/run_loop.h"
#include "engine/os/threads/user_memory.h"
#include "engine/os/threads/user_mode.h"

namespace sspsim::engine {

// A thread as the kernel knows it: a fiber with a place in simulated time, on some core. A guest's
// thread has a user mode too; one of the kernel's own runs a C++ function instead.
class Thread {
 public:
  struct Environment {
    Scheduler& scheduler;
    RunLoop& runLoop;
    const GuestClock& clock;
    Machine& machine;
    AddressSpace& space;
  };
  using MakeUserMode = std::function<std::unique_ptr<UserMode>(Thread&)>;
  // It must not return, but may throw to end the run.
  using KernelBody = std::function<void(Thread&)>;
  enum class State : uint8_t { kRunning, kWantsCore, kSleeping, kExited };
  // What the doorbell has seen of the thread's failure-atomic section.
  struct Section {
    uint64_t pc = 0;         // Where the latest began.
    bool beginning = false;  // Its BEGIN is on its way to the hardware.
    bool untimed = false;    // One is open in untimed set-up, of which the hardware knows nothing.
  };

  // Signals keeps this. The sets are masks.
  struct SignalState {
    uint64_t blocked = 0, awaited = 0;
    std::optional<uint64_t> blockedAfterCall;  // While a call such as ppoll has its own mask.
    std::vector<siginfo_t> pending;
    bool due = false;  // One is there for it to take, so it must not sleep.
  };

  // While this lives the thread is in the kernel, and will flush a stale TLB before it goes on.
  class InKernel {
   public:
    explicit InKernel(Thread& thread)
        : thread_(thread), before_(std::exchange(thread.inKernel_, true)) {}
    InKernel(const InKernel&) = delete;
    InKernel& operator=(const InKernel&) = delete;
    ~InKernel() { thread_.inKernel_ = before_; }

   private:
    Thread& thread_;
    const bool before_;
  };

  Thread(const Environment& environment, int id, const MakeUserMode& makeUserMode);
  Thread(const Environment& environment, KernelBody body);

  int id() const { return id_; }
  bool isGuests() const { return user_ != nullptr; }
  // Only of a guest's thread.
  UserMode& user() const { return *user_; }
  Executor& executor() const { return user_->executor(); }
  UserMemory& memory() { return memory_; }
  bool inKernel() const { return inKernel_; }
  std::string where() const { return user_ ? user_->where() : "a thread of the kernel's"; }
  // The exception that is being handled. A RunFailed now says where the thread is.
  std::exception_ptr locatedError() const;

  // The core that it has, or had last.
  Core& core() const { return *core_; }
  State state() const { return state_; }
  Cycle sliceEnd() const { return sliceEnd_; }
  // Whether simulated time will reach it unless it is woken first: it is running, or has an alarm.
  bool runnable() const { return task_.runnable; }
  const std::string& sleepReason() const { return sleepReason_; }
  // Empty unless Process::followCalls was asked for.
  CallStack& calls() { return calls_; }
  Section& section() { return section_; }
  bool inSection() const;
  SignalState& signals() { return signals_; }
  std::string& name() { return name_; }
  // A mask of the cores that it may have.
  uint64_t affinity() const { return affinity_; }
  bool mayUse(size_t core) const { return (affinity_ >> core & 1) != 0; }

  // Where the scheduler has the thread. Its core's pipeline may be further on.
  Cycle now() const { return task_.time; }
  // The rest is for the running thread. Other threads may run before any of them returns.
  void advanceTo(Cycle time) { environment_.scheduler.advanceTo(time); }
  // The same, with its core idle until then.
  void resumeAt(Cycle time);
  // Pays for kernel code that is not simulated, after all that is in the pipeline has retired.
  void spend(Cycle cycles);
  // One round of a loop that waits in the kernel. Other threads go on, timed or not.
  void spin();
  // Waits for the thread's stores to reach the cache. Entering the kernel does no more than this.
  void drain();
  // The kernel's own fence, which waits for flushes too.
  void fence();
  // As drain, but the rest of the block is not timed.
  void drainToCurrentInstruction();
  // Stands still from `time`, and keeps its core, until another thread calls unblock. Returns then.
  Cycle block(Cycle time);
  void unblock(Cycle time) { environment_.scheduler.wake(task_, time); }

 private:
  friend class ThreadScheduler;

  void main(const KernelBody& body);

  const Environment environment_;
  const int id_;
  Task task_;
  UserMemory memory_;
  bool inKernel_;
  CallStack calls_;
  Section section_;
  SignalState signals_;
  std::string name_;

  // ThreadScheduler keeps these.
  State state_ = State::kWantsCore;
  Core* core_ = nullptr;
  bool holdsCore_ = false, interruptible_ = false;
  uint64_t affinity_ = ~uint64_t{0};
  // On the guest's clock: how long it had run until its latest start, and when that was.
  Cycle ranFor_ = 0, ranFrom_ = 0;
  Cycle sliceEnd_ = 0;
  std::string sleepReason_;

  const std::unique_ptr<UserMode> user_;
};

}  // namespace sspsim::engine
