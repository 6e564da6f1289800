#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/os/threads/process.h"
#include "persist/image.h"

namespace sspsim::engine {

struct Guest {
  std::string binary;
  std::vector<std::string> arguments;
  Streams streams;
};

struct Outcome {
  int exitStatus;
  Stats stats;
  double hostSeconds;
  bool powerWasCut = false;
  std::string refusedWrite{};  // The latest file of the host's that the guest could not change.
  std::vector<std::string> found{};  // Simulation::contents at power-on.
};

struct GuestExited : RunFailed {
  explicit GuestExited(int status)
      : RunFailed("the guest exited with status " + std::to_string(status)), status(status) {}
  int status;
};

// One run of one guest on one machine: its phases, and what is measured.
class Simulation {
 public:
  // Called several times a second.
  using Progress = std::function<void(bool measuring, uint64_t instructions, uint64_t sections)>;

  Simulation(const Guest& guest, const DesignInfo::Parts& design, const Settings& settings,
             Boot boot, bool bare = false);

  Outcome run(const Progress& progress);

  // The stats so far, after run() has thrown PowerLost.
  Outcome cutShort();

  Machine& machine() { return machine_; }
  HeapView& heap() { return heap_; }
  bool timed() const { return process_.timed; }
  // For a run whose time does not matter from here on, and which will be cut short.
  void stopTiming() { process_.setTimed(false); }
  Notes& notes() { return process_.kernel.notes; }
  Process& process() { return process_; }
  // What rt_open took or, if there was none, what recovering objects did.
  Cost recovery() const;
  // Called when untimed set-up has put its heap into NVRAM.
  void onFormatted(Done formatted) { formatted_ = std::move(formatted); }
  // The DAX files' names, and an empty one if pm_alloc or pm_root has been used.
  std::vector<std::string> contents() const;
  // The heap's pages that hold anything, as the guest sees them.
  LineStore logicalHeap() const;

 private:
  using Clock = std::chrono::steady_clock;
  enum class Region : uint8_t { kWholeRun, kOpen, kClosed };

  void loadHeap();
  std::vector<Page> heapPages() const;
  void control(Thread& thread, ssp_doorbell bell);
  void endSetup(Thread& thread);
  void openRegion(Cycle time);
  void closeRegion(Cycle time);
  void keepMeasured();
  void settle(Cycle time);
  void checkFinalHeap();

  const bool checking_, recovered_;
  Stats stats_;
  Machine machine_;
  Program program_;
  HeapView heap_;
  Process process_;
  Done formatted_;
  std::vector<Page> loadedPages_;

  Region region_ = Region::kWholeRun;
  Stats measured_;
  double hostSeconds_ = 0;
  Cycle regionStart_ = 0;
  Clock::time_point hostStart_;
};

// Throws BadInput unless the settings make a machine for this design.
void validate(const DesignInfo::Parts& design, const Settings& settings);

}  // namespace sspsim::engine
