#pragma once

#include <deque>
#include <exception>
#include <memory>
#include <optional>
#include <vector>

#include "engine/os/kernel.h"
#include "engine/os/loader/program.h"
#include "engine/os/threads/thread.h"

namespace sspsim::engine {

// The guest's threads and the cores that they run on. A thread keeps its core until it sleeps, or
// until its time slice ends while another wants one; inside a section it keeps it regardless.
class Process {
 public:
  // Handles the ROI and set-up doorbells.
  using Control = std::function<void(Thread&, ssp_doorbell)>;

  Process(Program& program, Machine& machine, HeapView& heap, const Settings& settings,
          Stats& stats, const Streams& streams, Control control, bool bare);

  // For the host: runs for a while. Returns the guest's exit status once there is one, and throws
  // what ended the run otherwise.
  std::optional<int> resume();

  // For the running thread.
  Thread& spawn(uint64_t pc);
  // A thread that runs no guest code, and does not keep the guest alive.
  Thread& spawnInKernel(std::function<void(Thread&)> body);
  // Calls it outside the thread's fiber, and lets nothing else run meanwhile.
  void onHostStack(const Done& work);
  void start(Thread& thread, Cycle time);
  // Returns when woken, or at `until`.
  void sleep(Thread& thread, Cycle until);
  void wake(Thread& thread, Cycle time);
  void yield(Thread& thread);
  // The thread keeps its core. Returns the time that unblock gave.
  Cycle block() { return scheduler_.block(); }
  void unblock(Thread& thread, Cycle time) { scheduler_.wake(thread.task, time); }
  bool parks() const {
    return timed &&
           (parking_ == Parking::When::kAfterRtm ? usesRtm : parking_ == Parking::When::kAlways);
  }
  bool coreIsWanted() const { return !wantCore_.empty(); }
  bool hasFreeCore() const;
  // Before a section, which keeps its core: one that wants a core may hold a lock that it needs.
  void leaveRoomOutsideSections(Thread& thread);
  [[noreturn]] void exitThread(Thread& thread, int status);
  [[noreturn]] void exit(Thread& thread, int status);
  void fail(const RunFailed& error) { fail(std::make_exception_ptr(error)); }
  void fail(std::exception_ptr error) { failure_ = std::move(error); }
  // Leaves the guest for good.
  [[noreturn]] void stop();

  // Called every few thousand blocks.
  void tick(Thread& thread);
  // Ends the run if no thread can ever do anything new.
  void checkForProgress();
  // Has every thread forget its translations, after the page table has changed.
  void shootDown(const std::vector<GuestAddr>& stale);
  void advanceTo(Cycle time) { scheduler_.advanceTo(time); }
  // What the guest's clocks read at that time. In untimed set-up they count instructions.
  Cycle clockAt(Cycle time) const { return time + untimedInstructions(); }
  void setTimed(bool value);
  // Keeps every core idle until then.
  void holdCoresUntil(Cycle time);

  void storeUntimed(Thread& thread, const Access& access, uint64_t value);
  void ringUntimed(Thread& thread, ssp_doorbell bell);
  bool inSection(const Thread& thread) const;
  bool everThreaded() const { return nextId_ > kFirstId + 1; }
  const std::vector<std::unique_ptr<Thread>>& threads() const { return threads_; }
  HeapView& heap() const { return heap_; }
  size_t cores() const { return cores_.size(); }
  Cycle endTime() const { return endTime_; }
  const Rtm::Costs& rtmCosts() { return rtmCosts_ ? *rtmCosts_ : rtmCosts_.emplace(settings_); }

  static constexpr int kFirstId = 1000;

  Program& program;
  Machine& machine;
  Stats& stats;
  Kernel kernel;
  const Control control;
  const bool bare, shortcuts;
  const std::vector<uint64_t> possibleTraps;

  bool timed;
  bool usesRtm = false;
  uint64_t executed = 0;  // Instructions, timed or not.
  uint64_t changes = 0;   // Counts whatever could end a spinning thread's wait.

 private:
  uint64_t untimedInstructions() const { return untimed_ + (timed ? 0 : executed - untimedFrom_); }
  void giveUpCore(Thread& thread, Cycle time);
  void assignCores(Cycle time);
  void requireNoSection(const Thread& thread) const;
  std::string describeDeadlock() const;

  const Settings settings_;
  std::optional<Rtm::Costs> rtmCosts_;
  HeapView& heap_;
  Scheduler scheduler_;
  const Parking::When parking_;
  const Cycle timeSlice_;
  const uint64_t mostInstructions_;
  std::vector<std::unique_ptr<Core>> cores_;
  std::vector<Thread*> occupants_;
  std::vector<std::unique_ptr<Thread>> threads_;
  std::deque<Thread*> wantCore_;
  int nextId_ = kFirstId;

  uint64_t untimed_ = 0, untimedFrom_ = 0;
  bool untimedSection_ = false;
  std::optional<int> status_;
  Cycle endTime_ = 0;
  std::exception_ptr failure_;
  bool inFiber_ = false;
  const Done* hostWork_ = nullptr;
};

}  // namespace sspsim::engine
