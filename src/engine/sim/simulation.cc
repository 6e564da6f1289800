#include "engine/sim/simulation.h"

#include <chrono>
#include <filesystem>

#include "engine/modules/runtime/notes.h"
#include "engine/os/threads/deadlock.h"
#include "engine/sim/guest_thread.h"
#include "persist/power_cut.h"

namespace sspsim::engine {
namespace {

constexpr std::chrono::milliseconds kProgressInterval{100};
// In checking mode, the caches and frames are audited after this many pauses of the guest.
constexpr unsigned kPausesPerAudit = 16;

const Parameter kAnnounced{
    "cpu.isa",
    {"auto", "x86-64-v2", "x86-64-v3"},
    "What `cpuid` announces, by which the C library chooses its routines. "
    "`auto` is v3, but v2 for the bundled workloads and on a computer without v3."};

IsaLevel levelFor(const Settings& settings, const Program& program) {
  enum Choice : uint8_t { kAuto, kV2, kV3 };
  const uint64_t choice = settings[kAnnounced];
  const ElfFile& elf = program.elf();
  if ((choice == kV3 || elf.needsV3()) && !hostHasV3()) {
    throw BadInput((choice == kV3 ? "cpu.isa" : program.path()) +
                   " needs x86-64-v3, and this computer's processor lacks that; use a newer one");
  }
  const bool baseline = !hostHasV3() || (elf.asksForBaseline() && !elf.needsV3());
  return choice == kV2 || (choice == kAuto && baseline) ? IsaLevel::kV2 : IsaLevel::kV3;
}

}  // namespace

System System::of(const DesignInfo& design) { return {design.parts, kernelModuleOf(design)}; }

void System::validate(const Settings& settings) const {
  Stats stats;
  Machine machine(hardware, settings, stats, {});
  Scheduler scheduler(settings, machine.events());
  HeapView heap(nullptr, 1, false);
  const Core core(0, settings, stats, machine, scheduler, heap);
  if (module != nullptr && module->parts.validate != nullptr) module->parts.validate(settings);
}

Simulation::Simulation(const Guest& guest, const System& system, const Settings& settings,
                       Boot boot, Timing timing)
    : settings_(settings),
      neverTimed_(timing == Timing::kNone),
      checking_(settings[kCheck] != 0 && !neverTimed_),
      machine_(system.hardware, settings, stats_, std::move(boot.nvram)),
      program_(guest, guest.streams.locate, guestDramBytes(settings),
               machine_.hardware().layout().heapBytes()),
      heap_(program_.space().bytes(GuestAddr{kPersistentBase}), settings[kCores],
            checking_ && system.hardware.atomic),
      frontEnd_(program_.space(), settings, levelFor(settings, program_)),
      kernel_(addHardware(guest), guest.streams, system.module,
              [this](Thread& thread, uint64_t pc) { return makeUserMode(thread, pc); }),
      logicalHeap_(machine_, program_.space(), heap_, boot.clean.get(), !neverTimed_ && !checking_),
      setup_(services_, logicalHeap_, boot.recovered, guest.setups),
      ending_(services_, timing == Timing::kMeasured && !checking_) {
  services_.add(logicalHeap_, region_, window_, setup_, ending_, warmUp_, parking_);
  get<Dax>().mount();
}

Services& Simulation::addHardware(const Guest& guest) {
  services_.add(settings_, stats_, machine_, program_, heap_, scheduler_, cores_, clock_, frontEnd_,
                guest.remarks != nullptr ? *guest.remarks : unheardRemarks_);
  return services_;
}

std::unique_ptr<UserMode> Simulation::makeUserMode(Thread& thread, uint64_t pc) {
  return makeGuestThread(services_, thread, pc);
}

void Simulation::replaceProgram(Thread::KernelBody body) {
  get<ThreadScheduler>().start(get<Process>().spawnInKernel(std::move(body)), 0);
}

void Simulation::startProgram() {
  Thread& thread = get<Process>().spawn(program_.start());
  thread.name() = std::filesystem::path(program_.arguments()[0])
                      .filename()
                      .string()
                      .substr(0, Process::kLongestName);
  thread.executor().set(Register::kRsp, program_.initialStack());
  get<ThreadScheduler>().start(thread, 0);
  window_.startRun(thread);
}

Outcome Simulation::run(const Progress& progress) {
  if (get<ThreadScheduler>().threads().empty()) startProgram();
  region_.startRun();
  const RunLoop::Exit exit = runUntilExit(progress);
  if (window_.hasStoppedTheRun() || warmUp_.hasStoppedTheRun()) {
    return {0, region_.measured(), region_.hostSeconds(), false, "", true};
  }
  if (exit.status == 0) {
    window_.programEnds();
    warmUp_.programEnds();
  }
  machine_.events().runAll();
  if (!ending_.hasBegun()) machine_.caches().writeBackAll();
  if (!region_.isClosed()) region_.close(exit.time);
  machine_.events().runAll();
  if (checking_) {
    machine_.audit();
    logicalHeap_.checkAgainstNvram();
  }
  return {exit.status, region_.measured(), region_.hostSeconds(), false,
          get<HostVolume>().refused()};
}

std::optional<RunLoop::Exit> Simulation::step() {
  if (get<ThreadScheduler>().threads().empty()) startProgram();
  if (clock_.instructions() > poweredFor_) throw PowerLost();
  auto& loop = get<RunLoop>();
  if (!loop.resume()) throw describeDeadlock(get<ThreadScheduler>(), machine_);
  return loop.exited();
}

RunLoop::Exit Simulation::runUntilExit(const Progress& progress) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point reported = Clock::now();
  for (unsigned pauses = 1;; ++pauses) {
    if (const std::optional<RunLoop::Exit> exit = step()) return *exit;
    if (checking_ && clock_.timed() && pauses % kPausesPerAudit == 0) machine_.audit();
    if (!progress || Clock::now() - reported < kProgressInterval) continue;
    reported = Clock::now();
    report(progress);
  }
}

void Simulation::report(const Progress& progress) {
  if (region_.isOpen()) {
    progress(Phase::kMeasuring, stats_[kInstructions], stats_[kTransactions]);
  } else if (setup_.running()) {
    progress(Phase::kSettingUp, clock_.instructions(),
             program_.space().touchedHeapPages().size() * kPageBytes);
  } else {
    progress(region_.isClosed() ? Phase::kEnding : Phase::kStarting, clock_.instructions(), 0);
  }
}

Outcome Simulation::cutShort() {
  if (!region_.isClosed()) region_.closeAtCut();
  return {0, region_.measured(), region_.hostSeconds(), true};
}

RecoveryCost Simulation::recoveryCost() {
  const RecoveryCost opening = get<Notes>().openCost();
  return opening.cycles != 0 ? opening : get<Modules>().recoveryCost();
}

std::vector<std::string> Simulation::heapContents() {
  std::vector<std::string> names;
  // The allocator's records follow the fall-back log.
  if (!program_.space().blank(GuestAddr{kPersistentBase + SSP_LOG_END})) names.emplace_back();
  for (const Dax::Handle& file : get<Dax>().list()) names.push_back(file->name);
  return names;
}

}  // namespace sspsim::engine
