#include "engine/os/threads/process.h"

#include <algorithm>

namespace sspsim::engine {
namespace {

const Parameter kTimeSlice{"os.time_slice",
                           Kind::kTime,
                           100 * kUs,
                           {kUs, 1000000 * kUs},
                           "How long a thread keeps its core while another has none."};
const Parameter kMostInstructions{"sim.max_instructions",
                                  Kind::kCount,
                                  100000000000,
                                  {1, uint64_t{1} << 62},
                                  "A guest that runs more is taken to be in an endless loop."};
const Parameter kShortcuts{
    "sim.shortcuts",
    Kind::kFlag,
    1,
    {0, 1},
    "Most loads and stores bypass Unicorn's hooks. It changes no stat, only the host's time."};

constexpr size_t kMostThreads = 256;
constexpr Cycle kTurnCycles = 500;
constexpr unsigned kMostTurns = 100000;

bool isGuests(const Thread& thread) {
  return thread.state != Thread::State::kExited && !thread.kernelBody;
}

size_t guestThreads(const std::vector<std::unique_ptr<Thread>>& threads) {
  return std::count_if(threads.begin(), threads.end(),
                       [](const auto& thread) { return isGuests(*thread); });
}

}  // namespace

Process::Process(Program& program, Machine& machine, HeapView& heap, const Settings& settings,
                 Stats& stats, const Streams& streams, Control control, bool bare)
    : program(program),
      machine(machine),
      stats(stats),
      kernel(*this, settings, stats, streams),
      control(std::move(control)),
      bare(bare),
      shortcuts(!bare && settings[kShortcuts] != 0),
      possibleTraps(program.possibleTraps()),
      timed(!bare),
      settings_(settings),
      heap_(heap),
      scheduler_(settings, machine.events()),
      parking_(Parking::whenOf(settings)),
      timeSlice_(settings.cycles(kTimeSlice)),
      mostInstructions_(settings[kMostInstructions]),
      occupants_(settings[kCores]) {
  for (CoreId id = 0; id < settings[kCores]; ++id) {
    cores_.push_back(std::make_unique<Core>(id, settings, stats, machine, scheduler_, heap));
  }
  machine.onWake([this](CoreId core) { cores_[core]->port().wake(); });
  Thread& first = spawn(program.elf.entry());
  first.cpu.set(UC_X86_REG_RSP, program.initialStack);
  start(first, 0);
}

std::optional<int> Process::resume() {
  bool paused = false;
  do {
    if (hostWork_ != nullptr) (*std::exchange(hostWork_, nullptr))();
    inFiber_ = true;
    paused = scheduler_.resume();
    inFiber_ = false;
  } while (hostWork_ != nullptr);
  if (failure_) std::rethrow_exception(failure_);
  if (!paused) throw RunFailed(describeDeadlock());
  return status_;
}

void Process::onHostStack(const Done& work) {
  if (!inFiber_) return work();
  hostWork_ = &work;
  scheduler_.pause();
}

void Process::stop() {
  while (true) scheduler_.pause();
}

Thread& Process::spawn(uint64_t pc) {
  const auto exited = [](const auto& thread) { return thread->state == Thread::State::kExited; };
  threads_.erase(std::remove_if(threads_.begin(), threads_.end(), exited), threads_.end());
  if (guestThreads(threads_) == kMostThreads) {
    throw GuestError("more than " + std::to_string(kMostThreads) + " threads at once");
  }
  if (bare && !threads_.empty()) throw GuestError("a bare run has only one thread");
  threads_.push_back(std::make_unique<Thread>(*this, nextId_++, pc));
  return *threads_.back();
}

Thread& Process::spawnInKernel(std::function<void(Thread&)> body) {
  Thread& thread = *threads_.emplace_back(std::make_unique<Thread>(*this, 0, 0));
  thread.kernelBody = std::move(body);
  thread.inKernel = true;
  return thread;
}

bool Process::hasFreeCore() const {
  return std::find(occupants_.begin(), occupants_.end(), nullptr) != occupants_.end();
}

void Process::start(Thread& thread, Cycle time) {
  thread.state = Thread::State::kWantsCore;
  thread.task.time = time;
  wantCore_.push_back(&thread);
  assignCores(time);
  if (wantCore_.empty()) return;
  for (const auto& other : threads_) other->parking.wake(time);  // Its time slice must end.
}

void Process::assignCores(Cycle time) {
  while (!wantCore_.empty()) {
    Thread& thread = *wantCore_.front();
    // Its last core still has its lines and translations.
    auto free =
        thread.core != nullptr ? occupants_.begin() + thread.core->id() : occupants_.begin();
    if (*free != nullptr) free = std::find(occupants_.begin(), occupants_.end(), nullptr);
    if (free == occupants_.end()) return;
    wantCore_.pop_front();
    *free = &thread;
    thread.core = cores_[free - occupants_.begin()].get();
    thread.state = Thread::State::kRunning;
    const Cycle from = std::max(time, thread.task.time);
    thread.sliceEnd = from + timeSlice_;
    scheduler_.wake(thread.task, from);
  }
}

void Process::giveUpCore(Thread& thread, Cycle time) {
  occupants_[thread.core->id()] = nullptr;
  assignCores(time);
}

// An alarm is not a hardware event: letting the hardware settle must not ring it.
void Process::sleep(Thread& thread, Cycle until) {
  thread.state = Thread::State::kSleeping;
  thread.alarm = until;
  if (!inSection(thread)) giveUpCore(thread, thread.task.time);
  if (until == kNever) {
    scheduler_.block();
  } else {
    scheduler_.advanceTo(until);
    if (thread.state == Thread::State::kSleeping) wake(thread, until);
    if (thread.state == Thread::State::kWantsCore) scheduler_.block();
  }
  thread.core->restartAt(thread.task.time);
}

void Process::wake(Thread& thread, Cycle time) {
  thread.futex = 0;
  if (occupants_[thread.core->id()] == &thread) {
    thread.state = Thread::State::kRunning;
    scheduler_.wake(thread.task, time);
  } else {
    start(thread, time);
  }
}

void Process::yield(Thread& thread) {
  if (wantCore_.empty() || inSection(thread)) return;
  if (thread.rtm.open()) return thread.rtm.doom(Rtm::Abort::kInterrupt);
  thread.parking.stir();
  const Cycle time = thread.core->drain();
  giveUpCore(thread, time);
  start(thread, time);
  if (thread.state == Thread::State::kWantsCore) scheduler_.block();
  thread.core->restartAt(thread.task.time);
}

// It gives up in the end, so that a deadlock of the program's own still shows.
void Process::leaveRoomOutsideSections(Thread& thread) {
  const auto last = [&] {
    return std::all_of(occupants_.begin(), occupants_.end(), [&](const Thread* other) {
      return other == &thread || (other != nullptr && (other->beginning || inSection(*other)));
    });
  };
  if (wantCore_.empty() || cores_.size() == 1 || inSection(thread)) return;
  thread.settle();
  for (unsigned turn = 0; turn < kMostTurns && !wantCore_.empty() && last(); ++turn) {
    advanceTo(thread.task.time + kTurnCycles);
    thread.core->restartAt(thread.task.time);
    if (last()) yield(thread);
  }
}

bool Process::inSection(const Thread& thread) const {
  if (thread.core == nullptr || occupants_[thread.core->id()] != &thread) return false;
  return untimedSection_ || machine.hardware().inSection(thread.core->id());
}

void Process::requireNoSection(const Thread& thread) const {
  if (!inSection(thread)) return;
  throw GuestError("the section begun at " + program.elf.describe(thread.sectionPc) +
                   " is still open at exit");
}

void Process::exitThread(Thread& thread, int status) {
  requireNoSection(thread);
  if (guestThreads(threads_) == 1) exit(thread, status);
  thread.state = Thread::State::kExited;
  giveUpCore(thread, thread.task.time);
  while (true) scheduler_.block();
}

void Process::exit(Thread& thread, int status) {
  if (status == 0) kernel.objects.detachAll(thread);
  for (const auto& other : threads_) {
    requireNoSection(*other);
    other->rtm.doom(Rtm::Abort::kInterrupt);
  }
  if (!timed && !bare) control(thread, SSP_BELL_SETUP_END);
  status_ = status;
  endTime_ = thread.task.time;
  stop();
}

void Process::tick(Thread& thread) {
  if (executed > mostInstructions_) {
    throw GuestError("the guest has run " + std::to_string(mostInstructions_) +
                     " instructions: if it is not in an endless loop, raise sim.max_instructions");
  }
  if (thread.core->now() >= thread.sliceEnd) yield(thread);
  thread.flushStaleTlb();  // It may have missed a shootdown.
  scheduler_.pause();
}

void Process::checkForProgress() {
  bool coreComesFree = false, coreWanted = false;
  for (const auto& thread : threads_) {
    const bool spins = thread->spinningAt == changes;
    switch (thread->state) {
      case Thread::State::kRunning:
        if (!spins && (thread->task.runnable || !machine.events().empty())) return;
        coreComesFree |= spins && !inSection(*thread);
        break;
      case Thread::State::kWantsCore:
        coreWanted |= !spins;
        break;
      case Thread::State::kSleeping:
        if (thread->alarm != kNever) return;
        break;
      case Thread::State::kExited:
        break;
    }
  }
  if (coreWanted && coreComesFree) return;
  fail(RunFailed(describeDeadlock()));
  stop();
}

std::string Process::describeDeadlock() const {
  std::string report = "deadlock: ";
  const char* separator = "";
  for (const auto& thread : threads_) {
    if (!isGuests(*thread)) continue;
    report += std::exchange(separator, "; ");
    if (thread->state == Thread::State::kSleeping) {
      report += thread->futex != 0 ? "waiting on the futex at " + hex(thread->futex) : "asleep";
    } else if (thread->spinningAt == changes || thread->parking.parked()) {
      report += "spinning in a loop that nothing can end";
    } else if (thread->state == Thread::State::kWantsCore) {
      report += "waiting for a core";
    } else {
      const std::string line = machine.hardware().describeWait(thread->core->id());
      report += "waiting for " + (line.empty() ? "the hardware" : line);
    }
    report += ", at " + thread->where();
  }
  if (!wantCore_.empty()) {
    report += "; a section keeps its core, so try cpu.cores=" +
              std::to_string(std::min<size_t>(threads_.size(), kMaxCores));
  }
  return report;
}

void Process::shootDown(const std::vector<GuestAddr>& stale) {
  for (const auto& thread : threads_) {
    thread->flushTlbSoon();
    if (stale.empty()) continue;
    thread->rtm.doom(Rtm::Abort::kInterrupt);
    thread->parking.hearShootdown(stale);
  }
  for (const GuestAddr page : stale) {
    for (const auto& core : cores_) core->port().forgetPage(page);
  }
}

void Process::setTimed(bool value) {
  untimed_ = untimedInstructions();
  untimedFrom_ = executed;
  timed = value;
}

void Process::holdCoresUntil(Cycle time) {
  for (const auto& core : cores_) core->holdUntil(time);
}

void Process::storeUntimed(Thread& thread, const Access& access, uint64_t value) {
  const unsigned first = access.firstBytes();
  heap_.willStore(thread.core->id(), access.address, first, value);
  if (access.split()) {
    heap_.willStore(thread.core->id(), access.rest, access.size - first, value >> 8 * first);
  }
}

void Process::ringUntimed(Thread& thread, ssp_doorbell bell) {
  const bool begins = bell == SSP_BELL_BEGIN;
  if (bell > SSP_BELL_ABORT || std::exchange(untimedSection_, begins) == begins) {
    throw GuestError(begins ? "a section is already open" : "there is no open section to close");
  }
  heap_.ringing(thread.core->id(), bell, 0, false);
}

}  // namespace sspsim::engine
