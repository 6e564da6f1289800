#include "engine/sim/run.h"

#include "engine/sim/intrinsic_calls.h"
#include "engine/sim/recovery_time.h"
#include "persist/power_cut.h"

namespace sspsim::engine {
namespace {

void drainCaches(Machine& machine, LineStore& nvram) {
  machine.caches().forEachHeapLine([&](Line line, PhysAddr address) {
    const Hierarchy::Newest newest = machine.caches().newest(address);
    if (newest.dirty && machine.hardware().drainsInPlace(line)) {
      nvram.at(raw(nvAddress(address))) = *newest.data;
    }
  });
}

Outcome runBooted(const Guest& guest, const DesignInfo& design, const Settings& settings,
                  const RunOptions& options, const Simulation::Progress& progress, Boot boot) {
  const uint64_t recoveryWrites = boot.recoveryWrites;
  const bool recovered = boot.recovered;
  std::optional<Ledger> ledger;  // It outlasts the machine that points to it.
  Simulation simulation(
      guest, System::of(design), settings, std::move(boot),
      options.crashAt != 0 ? Simulation::Timing::kCycles : Simulation::Timing::kMeasured);
  auto& machine = simulation.get<Machine>();
  const auto& modules = simulation.get<Modules>();
  Nvram& nvram = machine.hardware().nvram();
  machine.record(options.timeline);
  machine.record(options.requests);
  machine.record(options.events);
  if (options.breakdown != nullptr) {
    IntrinsicCalls calls(simulation.get<Program>().elf(), simulation.get<ThreadScheduler>());
    machine.record(&ledger.emplace(
        simulation.get<Stats>(), machine.events(), settings[kCores], options.breakdown->interval,
        [calls](CoreId core, uint64_t pc) mutable { return calls.chargedFor(core, pc); }));
  }
  std::optional<PowerCut> cut;
  if (options.crashAt != 0) cut.emplace(nvram, options.crashAt - recoveryWrites);
  const std::vector<std::string> found = simulation.heapContents();
  const auto complete = [&](Outcome outcome) {
    outcome.found = found;
    if (ledger) {
      options.breakdown->shares = ledger->shares();
      options.breakdown->code = CodeMap(simulation.get<Program>());
    }
    outcome.level = simulation.get<FrontEnd>().level();
    outcome.setupSeconds = simulation.get<UntimedSetup>().hostSeconds();
    outcome.setupWasShared = simulation.get<UntimedSetup>().wasShared();
    outcome.warmUp = simulation.get<WarmUp>().length();
    modules.report(outcome.stats);
    if (recovered || modules.recoveryCost().cycles != 0) {
      outcome.stats[kRecoveryCycles] = simulation.recoveryCost().cycles;
      outcome.stats[kRecoveryWrites] = simulation.recoveryCost().writes;
    }
    return outcome;
  };
  try {
    Outcome outcome = complete(simulation.run(progress));
    if (!options.saveAs.empty() && outcome.exitStatus == 0 && !outcome.stoppedEarly) {
      saveCleanImage({options.saveAs, guest.binary}, simulation.get<LogicalHeap>().contents());
    }
    return outcome;
  } catch (const PowerLost&) {
    if (cut && !options.saveAs.empty()) {
      LineStore bytes = cut->survivors(settings[kSeed]);
      if (nvram.cachesAreDurable()) drainCaches(machine, bytes);
      modules.powerCut(bytes);
      saveCrashedImage({options.saveAs, guest.binary}, bytes, design, settings);
    }
    return complete(simulation.cutShort());
  }
}

}  // namespace

Outcome runGuest(const Guest& guest, const DesignInfo& design, const Settings& settings,
                 const RunOptions& options, const Simulation::Progress& progress) {
  const ElfFile checked(guest.binary);  // Before the image can change.
  Boot boot =
      options.image.empty() ? Boot{} : bootImage(options.image, design, settings, options.crashAt);
  const uint64_t writes = boot.recoveryWrites;
  const Cycle cycles = timeRecovery(boot.recoverySteps, settings);
  Outcome outcome{0, {}, 0, true};
  if (boot.cutShort) {
    if (!options.saveAs.empty()) {
      saveCrashedImage({options.saveAs, guest.binary}, boot.nvram, design, settings);
    }
  } else {
    outcome = runBooted(guest, design, settings, options, progress, std::move(boot));
  }
  outcome.stats[kRecoveryWrites] += writes;
  outcome.stats[kRecoveryCycles] += cycles;
  return outcome;
}

}  // namespace sspsim::engine
