#include "engine/sim/guest_thread.h"

#include "engine/frontend/binding.h"
#include "engine/os/kernel.h"
#include "engine/os/loader/backtrace.h"
#include "engine/os/threads/deadlock.h"
#include "engine/sim/doorbell.h"
#include "engine/sim/instruction_window.h"
#include "engine/sim/parking.h"
#include "engine/sim/spin_detector.h"

namespace sspsim::engine {
namespace {

const Parameter kMostInstructions{"sim.max_instructions",
                                  Kind::kCount,
                                  100000000000,
                                  {1, uint64_t{1} << 62},
                                  "A guest that runs more is taken to be in an endless loop."};

constexpr unsigned kBlocksBetweenChecks = 4096;
// Untimed threads take turns, each of which counts as this long. Nothing owns a section's lines
// then, so a thread that is inside one, and does not pause, keeps its turn for some more checks.
constexpr Cycle kTurnCycles = 2000;
constexpr unsigned kMostChecksInSection = 64;

class GuestThread final : public UserMode, public ExecutorClient {
 public:
  GuestThread(Services& services, Thread& thread, uint64_t pc)
      : services_(services),
        clock_(services.get<GuestClock>()),
        sideEffects_(services.get<SideEffects>()),
        threads_(services.get<ThreadScheduler>()),
        runLoop_(services.get<RunLoop>()),
        program_(services.get<Program>()),
        heap_(services.get<HeapView>()),
        kernel_(services.get<Kernel>()),
        pageFaults_(services.get<PageFaults>()),
        handlers_(services.get<SignalHandlers>()),
        timers_(services.get<Timers>()),
        window_(services.get<InstructionWindow>()),
        warmUp_(services.get<WarmUp>()),
        mostInstructions_(services.get<Settings>()[kMostInstructions]),
        process_(services.get<Process>()),
        watcher_(program_.space().watcher()),
        followsCalls_(process_.followsCalls()),
        thread_(thread),
        startPc_(pc),
        executor_(services.get<FrontEnd>().makeExecutor(*this)),
        rtm_(services, thread, *executor_),
        parking_(services, thread, *executor_),
        spins_(*executor_, sideEffects_),
        doorbell_(services, thread, *executor_, rtm_) {}

  // The access path.
  [[gnu::always_inline]] uint64_t allowance() const override {
    if (clock_.timed() || watcher_ != nullptr || followsCalls_ || rtm_.open()) return 0;
    return (blocksToChecks_ - 1) * InstructionWindow::kLongBlock;
  }
  [[gnu::always_inline]] void enterBlock(const Block& block) override {
    if (--blocksToChecks_ == 0 && !periodicChecks(block.pc)) return;
    clock_.addInstructions(block.count);
    if (clock_.timed()) thread_.core().enter(block);
    if (followsCalls_) followCalls(block);
    if (block.unusual) enterUnusualBlock(block);
  }
  [[gnu::always_inline]] void load(uint16_t uop, const Access& access) override {
    if (clock_.timed()) thread_.core().load(uop, access);
    if (watcher_ != nullptr && inHeap(access.address)) watch(access, false);
  }
  [[gnu::always_inline]] void store(uint16_t uop, const Access& access, uint64_t value,
                                    const uint8_t* bytes) override {
    const unsigned size = access.size;  // A constant, once this is inlined.
    timeStore(uop, access, value);
    sideEffects_.note(std::memcmp(bytes, &value, size) != 0);
  }

  // The rest of what the front end reports.
  bool ran(const Stretch& stretch) override;
  void loadDoorbell(uint16_t uop, GuestAddr address, unsigned size) override {
    doorbell_.load(uop, address, size);
  }
  void storeDoorbell(uint16_t uop, GuestAddr address, unsigned size, uint64_t value) override {
    parking_.noteSideEffect();
    thread_.calls().noteDoorbell();
    doorbell_.store(uop, address, size, value);
    if (warmUp_.isDue()) blocksToChecks_ = 1;
  }
  void flush(uint16_t uop, uint64_t address) override;
  void executeRtm(const Block& block) override {
    parking_.noteSideEffect();
    if (block.rtm == RtmOp::kEnd && !rtm_.open() && handlers_.handles(thread_, SIGSEGV)) {
      return raise(Trap::kProtection);
    }
    rtm_.execute(block);
  }
  void syscall() override;
  Timestamp readTimestamp() override;
  void raise(Trap trap) override;
  void refuse(const Refusal& refusal) override;
  void redirect(std::exception_ptr error) override;

  // What the kernel asks.
  Executor& executor() override { return *executor_; }
  [[noreturn]] void run() override {
    executor_->run(startPc_);
    __builtin_unreachable();
  }
  std::string where() const override;
  void storeFromKernel(const Access& access, uint64_t value) override {
    timeStore(Block::kNoUop, access, value);
  }
  void endSetup() override { services_.get<UntimedSetup>().end(thread_); }
  bool prepareToYield() override;
  void coreIsWanted(Cycle time) override { parking_.wake(time); }
  void interrupt(Cycle time) override {
    blocksToChecks_ = 1;
    parking_.wake(time);
  }
  void shootDown(const std::vector<GuestAddr>& stale) override;
  void abortTransaction() override { rtm_.doom(Rtm::Abort::kInterrupt); }
  bool parked() const override { return parking_.parked(); }
  bool spinning() const override { return spins_.spinning(); }

 private:
  [[gnu::always_inline]] void timeStore(uint16_t uop, const Access& access, uint64_t value) {
    parking_.noteSideEffect();
    if (clock_.timed()) {
      thread_.core().store(uop, access, value);
      if (access.split()) heap_.willChange(access.address);  // It may have waited for the rest.
    }
    if (!clock_.timed() || rtm_.open() || watcher_ != nullptr) {
      followStore(access.address, access.rest, access.size, value);
    }
  }
  // An Access would be built in memory for every store, to be passed here.
  [[gnu::noinline]] void followStore(GuestAddr address, GuestAddr rest, unsigned size,
                                     uint64_t value) {
    const Access access{address, rest, size};
    if (rtm_.open()) {
      rtm_.willStore(access);
    } else if (!clock_.timed() && inHeap(address)) {
      heap_.willStore(thread_.core().id(), access, value);
    }
    if (watcher_ != nullptr && inHeap(address)) watch(access, true);
  }
  [[gnu::noinline]] void followCalls(const Block& block) {
    thread_.calls().enter(block, *executor_);
  }
  [[gnu::noinline]] void watch(Access access, bool stores);
  bool takesTurns() const { return !clock_.timed() && process_.everThreaded(); }
  void endTurn();
  [[gnu::noinline]] bool periodicChecks(uint64_t pc);
  bool takeSignals(uint64_t pc);
  [[gnu::noinline]] void enterUnusualBlock(const Block& block);
  void yieldIfSliceIsOver() {
    if (thread_.core().now() >= thread_.sliceEnd()) threads_.yield(thread_);
  }
  bool atM5op() const;
  std::string describe(Trap trap) const;
  void stopAtInstruction();
  std::optional<PageFault> faultForKernel(const std::exception_ptr& error);
  void abandonInstruction(const std::optional<PageFault>& fault);

  Services& services_;
  GuestClock& clock_;
  SideEffects& sideEffects_;
  ThreadScheduler& threads_;
  RunLoop& runLoop_;
  Program& program_;
  HeapView& heap_;
  Kernel& kernel_;
  const PageFaults& pageFaults_;
  SignalHandlers& handlers_;
  Timers& timers_;
  InstructionWindow& window_;
  WarmUp& warmUp_;
  const uint64_t mostInstructions_;
  const Process& process_;
  HeapWatcher* const watcher_;
  const bool followsCalls_;
  Thread& thread_;
  const uint64_t startPc_;
  unsigned blocksToChecks_ = 1, checksToKeepTurn_ = 0;
  const std::unique_ptr<Executor> executor_;
  Rtm rtm_;
  Parking parking_;
  SpinDetector spins_;
  Doorbell doorbell_;
};

// What is too dear to do for each block. False if the thread must not run this one.
bool GuestThread::periodicChecks(uint64_t pc) {
  executor_->flushStaleTranslations();
  rtm_.checkTimer();
  timers_.poll(clock_.timed() ? std::max(thread_.core().now(), thread_.now()) : thread_.now());
  if (rtm_.open()) {
    spins_.cancelProbe();
  } else if (spins_.sample(pc) && !timers_.anyRunning() &&
             isDeadlocked(threads_, services_.get<Machine>())) {
    runLoop_.fail(std::make_exception_ptr(describeDeadlock(threads_, services_.get<Machine>())));
  }
  if (!rtm_.open()) window_.check(thread_);
  if (!rtm_.open() && warmUp_.isDue()) warmUp_.check(thread_);
  blocksToChecks_ = spins_.probing() ? 1 : window_.blocksToEdge(kBlocksBetweenChecks);
  if (spins_.probing()) return !takeSignals(pc);
  if (clock_.instructions() > mostInstructions_) {
    throw GuestError("the guest has run " + std::to_string(mostInstructions_) +
                     " instructions: if it is not in an endless loop, raise sim.max_instructions");
  }
  if (takesTurns()) endTurn();
  yieldIfSliceIsOver();
  executor_->flushStaleTranslations();  // It may have missed a shootdown meanwhile.
  runLoop_.pause();                     // The host reports progress, and looks for Ctrl-C.
  return !takeSignals(pc);
}

// A section's stores are needed only if it may yet abort.
bool GuestThread::ran(const Stretch& stretch) {
  clock_.addInstructions(stretch.instructions);
  window_.noteRepeats(stretch.repeats);
  sideEffects_.note(stretch.changedMemory);
  blocksToChecks_ -=
      roundUp(stretch.instructions, InstructionWindow::kLongBlock) / InstructionWindow::kLongBlock;
  return thread_.section().untimed &&
         stretch.nextAccess != SSP_DOORBELL_BASE + SSP_BELL_END * uint64_t{kWordBytes};
}

void GuestThread::endTurn() {
  if (rtm_.open() || (thread_.inSection() && checksToKeepTurn_-- != 0)) return;
  checksToKeepTurn_ = kMostChecksInSection;
  thread_.resumeAt(thread_.now() + kTurnCycles);
}

void GuestThread::watch(Access access, bool stores) {
  const auto tell = [&](GuestAddr start, unsigned bytes) {
    if (!stores) return watcher_->reading(start, bytes);
    watcher_->replacing(start, bytes, thread_.section().untimed || rtm_.open());
  };
  tell(access.address, access.firstBytes());
  if (access.split() && inHeap(access.rest)) tell(access.rest, access.size - access.firstBytes());
}

// Returns whether the thread must go elsewhere.
bool GuestThread::takeSignals(uint64_t pc) {
  if (!thread_.signals().due) return false;
  // It waits for the end of a section, of which the handler's stores would become a part.
  if (rtm_.open() || thread_.inSection()) {
    rtm_.doom(Rtm::Abort::kInterrupt);
    blocksToChecks_ = 1;
    return rtm_.open();
  }
  parking_.noteSideEffect();
  const Thread::InKernel inKernel(thread_);
  thread_.drain();
  executor_->continueAt(pc);
  handlers_.deliver(thread_);
  return true;
}

void GuestThread::enterUnusualBlock(const Block& block) {
  if (!block.abortsRtm) return window_.noteRepeats(1);
  if (rtm_.doomed()) return;
  // The abort can come this early: nothing before it in the block could commit, since an RTM
  // instruction ends a block.
  if (rtm_.open()) {
    rtm_.doom(Rtm::Abort::kInstruction);
  } else if (!block.pauses) {
    parking_.noteSideEffect();
  } else if (parking_.onPause(block.pc) || takesTurns()) {
    checksToKeepTurn_ = 0;
    blocksToChecks_ = 1;
  }
}

void GuestThread::flush(uint16_t uop, uint64_t address) {
  parking_.noteSideEffect();
  AddressSpace& space = program_.space();
  const std::optional<Translation> at = space.translateNow(address, PROT_READ);
  if (!at) {
    // A pager's absent page has no line to write back, so it is not brought in.
    if (space.pagerAt(address) != nullptr) return;
    throw PageFault(address, PROT_READ);
  }
  if (clock_.timed() && !inDoorbell(at->address)) thread_.core().flush(uop, at->address);
}

void GuestThread::syscall() {
  if (rtm_.open()) return rtm_.doom(Rtm::Abort::kSyscall);
  parking_.noteSideEffect();
  kernel_.syscall(thread_);
  executor_->flushStaleTranslations();
}

ExecutorClient::Timestamp GuestThread::readTimestamp() {
  parking_.noteSideEffect();
  sideEffects_.note();
  const Cycle time =
      clock_.timed() ? thread_.core().retireUpTo(executor_->currentUop()) : thread_.now();
  const Timestamp now{clock_.readingAt(time), thread_.core().id()};
  if (KernelTap* tap = program_.space().tap()) {
    tap->enter(KernelTap::Call::kTimestamp);
    tap->leave(mix(now.cycles) + now.core);
  }
  return now;
}

bool GuestThread::atM5op() const {
  const uint8_t* opcode = program_.elf().code(executor_->pc(), 2);
  return opcode != nullptr && opcode[0] == 0x0f && opcode[1] == 0x04;
}

std::string GuestThread::describe(Trap trap) const {
  if (trap == Trap::kBreakpoint) return "breakpoint";
  if (trap.signal == SIGSEGV) return "general protection fault, as of a misaligned vector";
  if (trap.signal == SIGFPE) {
    return trap.code == FPE_INTDIV ? "integer division by zero, or overflow"
                                   : "floating-point exception";
  }
  return atM5op() ? "an m5op, which only gem5 runs: add --host gem5, or use ROI_BEGIN() instead"
                  : "invalid or unsupported instruction";
}

void GuestThread::raise(Trap trap) {
  if (rtm_.open()) return rtm_.doom(Rtm::Abort::kFault);
  if (!handlers_.handles(thread_, trap.signal)) throw GuestError(describe(trap));
  stopAtInstruction();
  handlers_.deliverException(thread_, SignalFrame::Cause::of(trap, executor_->pc()),
                             describe(trap));
}

// No handler is asked, since a real processor would have run the instruction.
void GuestThread::refuse(const Refusal& refusal) {
  if (rtm_.open()) return rtm_.doom(Rtm::Abort::kFault);
  runLoop_.fail(
      std::make_exception_ptr(RunFailed("unsupported instruction `" + refusal.instruction +
                                        "`, at " + where() + ": " + refusal.reason)));
}

void GuestThread::redirect(std::exception_ptr error) {
  try {
    const std::optional<PageFault> fault = faultForKernel(std::exchange(error, nullptr));
    return abandonInstruction(fault);
  } catch (...) {
    error = thread_.locatedError();
  }
  runLoop_.fail(std::move(error));
}

// Rethrows any error that ends the run.
std::optional<PageFault> GuestThread::faultForKernel(const std::exception_ptr& error) {
  try {
    if (error) std::rethrow_exception(error);
  } catch (const PageFault& fault) {
    // As on Intel's processors, a transaction's fault never reaches the kernel.
    if (!rtm_.open()) return fault;
    rtm_.doom(Rtm::Abort::kFault);
  }
  return std::nullopt;
}

// After a jump to an unmapped page the thread is in no instruction, and its last block has run
// whole.
void GuestThread::stopAtInstruction() {
  if (!clock_.timed()) return;
  thread_.core().retireUpTo(executor_->currentUop());
  thread_.core().dropRest();
}

void GuestThread::abandonInstruction(const std::optional<PageFault>& fault) {
  parking_.noteSideEffect();
  if (rtm_.doomed()) {
    if (clock_.timed()) thread_.core().dropRest();
    rtm_.finishAbort();
    if (watcher_ != nullptr) watcher_->undone();
    yieldIfSliceIsOver();
  } else if (fault) {
    stopAtInstruction();
    pageFaults_.handle(thread_, *fault);
  }
}

std::string GuestThread::where() const {
  const std::string id = std::to_string(thread_.id());
  if (executor_->block() == nullptr) return "the start of thread " + id;
  const uint64_t pc = executor_->pc();
  return program_.describe(pc) + describeCallers(program_, pc, executor_->get(Register::kRsp)) +
         (services_.get<Process>().everThreaded() ? " in thread " + id : "");
}

bool GuestThread::prepareToYield() {
  if (rtm_.open()) {
    rtm_.doom(Rtm::Abort::kInterrupt);
    return false;
  }
  parking_.noteSideEffect();
  return true;
}

void GuestThread::shootDown(const std::vector<GuestAddr>& stale) {
  executor_->markTranslationsStale();
  if (!spins_.probing()) blocksToChecks_ = 1;
  if (stale.empty()) return;
  rtm_.doom(Rtm::Abort::kInterrupt);
  parking_.onShootdown(stale);
}

}  // namespace

std::unique_ptr<UserMode> makeGuestThread(Services& services, Thread& thread, uint64_t pc) {
  return std::make_unique<GuestThread>(services, thread, pc);
}

}  // namespace sspsim::engine
