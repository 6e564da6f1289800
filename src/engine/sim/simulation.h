#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/os/kernel.h"
#include "engine/sim/instruction_window.h"
#include "engine/sim/logical_heap.h"
#include "engine/sim/measured_region.h"
#include "engine/sim/parking.h"
#include "engine/sim/untimed_ending.h"
#include "engine/sim/untimed_setup.h"
#include "engine/sim/warm_up.h"
#include "persist/image.h"

namespace sspsim::engine {

struct Guest : Command {
  Streams streams;
  // Where to keep them, if anywhere. It outlasts a run that fails.
  Remarks* remarks = nullptr;
  SetupStore* setups = nullptr;
};

// A design as the engine runs it: its hardware, and the kernel module that it needs, if any.
struct System {
  static System of(const DesignInfo& design);
  // Throws BadInput unless the settings make a machine for it.
  void validate(const Settings& settings) const;

  DesignInfo::Parts hardware;
  const ModuleInfo* module = nullptr;
};

struct Outcome {
  int exitStatus;
  Stats stats;
  double hostSeconds;
  bool powerWasCut = false;
  std::string refusedWrite{};  // The latest file of the host's that the guest could not change.
  bool stoppedEarly =
      false;  // At the end of sim.measure or of a pilot, with the program still running.
  IsaLevel level = IsaLevel::kV2;
  std::vector<std::string> found{};  // Simulation::heapContents at power-on.
  double setupSeconds = 0;
  bool setupWasShared = false;
  uint64_t warmUp = 0;  // WarmUp::length.
};

struct GuestExited : RunFailed {
  explicit GuestExited(int status, std::string refusedWrite = "")
      : RunFailed("the guest exited with status " + std::to_string(status)),
        status(status),
        refusedWrite(std::move(refusedWrite)) {}
  int status;
  std::string refusedWrite;  // As in Outcome.
};

// One run of one guest on one machine. It builds every layer, and offers their parts as services.
class Simulation {
 public:
  // kMeasured may stop timing after the measured region. kNone runs all of the guest as untimed
  // set-up, and its threads take turns.
  enum class Timing : uint8_t { kCycles, kMeasured, kNone };
  enum class Phase : uint8_t { kStarting, kSettingUp, kMeasuring, kEnding };
  // Called several times a second. `done` is the bytes of the heap in set-up, and else
  // transactions.
  using Progress = std::function<void(Phase phase, uint64_t instructions, uint64_t done)>;

  Simulation(const Guest& guest, const System& system, const Settings& settings, Boot boot,
             Timing timing = Timing::kCycles);

  // Before run(): has a thread of the kernel's run this in place of the program.
  void replaceProgram(Thread::KernelBody body);
  // The run will throw PowerLost a little after so many instructions.
  void losePowerAfter(uint64_t instructions) { poweredFor_ = instructions; }
  Outcome run(const Progress& progress);
  // In place of run(), for a few thousand blocks at most. Empty until the guest has exited.
  std::optional<RunLoop::Exit> step();
  // The stats so far, after run() has thrown PowerLost.
  Outcome cutShort();

  Services& services() { return services_; }
  template <typename Part>
  Part& get() {
    return services_.get<Part>();
  }
  // What rt_open took or, if there was none, what the kernel's modules did.
  RecoveryCost recoveryCost();
  // The DAX files' names, and an empty one if pm_alloc or pm_root has been used.
  std::vector<std::string> heapContents();

 private:
  // Adds what the kernel is built on.
  Services& addHardware(const Guest& guest);
  std::unique_ptr<UserMode> makeUserMode(Thread& thread, uint64_t pc);
  void startProgram();
  RunLoop::Exit runUntilExit(const Progress& progress);
  void report(const Progress& progress);

  const Settings settings_;
  const bool neverTimed_, checking_;
  uint64_t poweredFor_ = ~uint64_t{0};
  Services services_;
  Remarks unheardRemarks_;
  Stats stats_;
  Machine machine_;
  Program program_;
  HeapView heap_;
  Scheduler scheduler_{settings_, machine_.events()};
  Cores cores_{settings_, stats_, machine_, scheduler_, heap_};
  GuestClock clock_{stats_, !neverTimed_};
  FrontEnd frontEnd_;
  Kernel kernel_;
  LogicalHeap logicalHeap_;
  MeasuredRegion region_{stats_, machine_, cores_, get<Modules>()};
  UntimedSetup setup_;
  UntimedEnding ending_;
  InstructionWindow window_{settings_, clock_, region_, setup_, get<RunLoop>(), get<Remarks>()};
  WarmUp warmUp_{services_};
  ParkingPolicy parking_{settings_};
};

}  // namespace sspsim::engine
