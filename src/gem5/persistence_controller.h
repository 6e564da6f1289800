#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "base/statistics.hh"
#include "gem5/guest_workload.h"
#include "gem5/instruction_watch.h"
#include "gem5/queued_ports.h"
#include "gem5/regions.h"
#include "gem5/stats_export.h"
#include "gem5/timeline.h"
#include "params/SspController.hh"
#include "persist/parameters.h"
#include "sim/clocked_object.hh"

// gem5's generated bindings include this header without the guest ABI on their include path.
namespace sspsim {
struct DesignInfo;
class ImageDraft;
struct ImageTarget;
class LineStore;
class PowerCut;
}  // namespace sspsim

namespace sspsim::gem5_host {

class Formatter;
class Machine;
class RecoveryReplay;
class Watchdog;

// Owns the hardware, and takes a run through its phases: recovery, set-up, the measured regions,
// and a clean exit or a power cut. Either end has a cause that gem5's standard library knows.
class Controller : public gem5::ClockedObject, public Workload::Listener {
 public:
  using SspControllerParams = gem5::SspControllerParams;
  PARAMS(SspController);
  explicit Controller(const Params& params);
  ~Controller() override;

  gem5::Port& getPort(const std::string& name, gem5::PortID index) override;
  void init() override;
  void regProbeListeners() override;
  void startup() override;
  void resetStats() override;
  void preDumpStats() override;
  gem5::DrainState drain() override;
  void serialize(gem5::CheckpointOut& checkpoint) const override;

  // For the workload.
  void systemCall() override;
  void threadStarts() override;
  void threadExits(unsigned core) override;
  void guestExits(int status) override;
  bool running() const override { return powered_ && !finishing_; }

  // For the script.
  // Stops the cores and drains the caches. With status 0 it saves the image, from which recovery
  // will undo any section that is open. Only the first call counts.
  void finish(int status);
  bool ended() const { return ended_; }
  int exitStatus() const { return exitStatus_; }
  bool powered() const { return powered_; }
  std::string sources() const { return sourcesDigest(); }
  bool formatting() const { return formatter_ != nullptr; }
  // Whether a region is open, and the instructions and transactions so far.
  std::vector<uint64_t> progress() const;
  // The keys of `settings` that the persistence hardware has asked for so far.
  std::vector<std::string> keysRead() const {
    return {settings_.read().begin(), settings_.read().end()};
  }

  // For the core units and the gate.
  gem5::System& system() const { return *params().system; }
  Machine& machine() { return *machine_; }
  Watchdog& watchdog() { return *watchdog_; }
  Formatter* formatter() { return formatter_.get(); }
  void heapWritten() { mayFormat_ = false; }
  void beginSetup(CoreId core);
  void endSetup();
  // Each runs `done` once the region's edge is behind the cores.
  void openRegion(Done done);
  void closeRegion(Done done);
  void cutPower();

 private:
  void boot();
  void begin();
  void watch();
  void stop(const char* cause);
  bool savesImage() const {
    return params().save_image && !(params().image + params().save_as).empty();
  }
  void save();
  void saveClean();
  void saveCrashed(const LineStore& nvram);
  ImageTarget imageTarget() const;
  void publish();
  uint64_t executed() const;

  const Settings settings_;
  const DesignInfo& design_;
  Responder linkIn_;
  Requester systemSide_;
  Timeline timeline_;

  Stats stats_;
  Regions regions_;
  StatsExport export_;
  std::unique_ptr<Machine> machine_;
  std::unique_ptr<Watchdog> watchdog_;
  std::unique_ptr<Formatter> formatter_;
  ImageDraft* draft_ = nullptr;
  std::unique_ptr<PowerCut> cut_;
  std::unique_ptr<RecoveryReplay> recovery_;
  std::deque<InstructionWatch> setupWatches_;
  bool mayFormat_ = true, powered_ = true, finishing_ = false, ended_ = false;
  int exitStatus_ = 0;
  uint64_t recoveryWrites_ = 0;

  gem5::statistics::Scalar messages_;
};

}  // namespace sspsim::gem5_host
