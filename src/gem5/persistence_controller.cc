#include "gem5/persistence_controller.h"

#include <algorithm>
#include <charconv>
#include <iostream>
#include <set>
#include <utility>

#include "cpu/base.hh"
#include "cpu/thread_context.hh"
#include "gem5/formatter.h"
#include "gem5/machine.h"
#include "gem5/recovery_replay.h"
#include "gem5/watchdog.h"
#include "persist/image.h"
#include "persist/image_draft.h"
#include "persist/power_cut.h"
#include "sim/process.hh"
#include "sim/sim_exit.hh"
#include "sim/system.hh"

namespace sspsim::gem5_host {
namespace {

namespace units = gem5::statistics::units;

// The standard library's Simulator takes these for an exit: the one whole, the other by its end.
constexpr const char* kGuestExited = "exiting with last active thread context";
constexpr const char* kPowerCut = "sspsim: a power cut will terminate the simulation.\n";

// A machine's settings include those of its cores and caches, which are gem5's business here.
Settings parseSettings(const std::vector<std::string>& pairs) {
  std::map<std::string, uint64_t> values;
  for (const std::string& pair : pairs) {
    const size_t equals = std::min(pair.find('='), pair.size());
    const char* end = pair.data() + pair.size();
    uint64_t value = 0;
    const auto parsed = std::from_chars(std::min(pair.data() + equals + 1, end), end, value);
    if (parsed.ec != std::errc() || parsed.ptr != end) {
      throw BadInput("the setting '" + pair + "' is not KEY=INTEGER");
    }
    const std::string key = pair.substr(0, equals);
    if (Parameter::all().count(key) != 0) values[key] = value;
  }
  return Settings(std::move(values));
}

}  // namespace

Controller::Controller(const Params& params)
    : ClockedObject(params),
      settings_(Machine::guarded([&] { return parseSettings(params.settings); })),
      design_(*Machine::guarded([&] { return &DesignInfo::named(params.design); })),
      linkIn_(name() + ".link_in",
              [this](PacketPtr message) {
                ++messages_;
                Completion::run(message);
              }),
      systemSide_(name() + ".system_side", params.system->getRequestorId(this)),
      timeline_(*this),
      regions_(stats_,
               [this] {
                 uint64_t instructions = 0;
                 for (const gem5::BaseCPU* cpu : this->params().cpus) {
                   instructions += cpu->totalInsts();
                 }
                 return Regions::Reading{machine_->now(), instructions};
               }),
      export_(*this, regions_),
      messages_(this, "messages", units::Count::get(), "Messages from the cores, flips included") {
  Machine::guarded([this] { boot(); });
  watchdog_ = std::make_unique<Watchdog>(system(), *machine_);
}

Controller::~Controller() = default;

void Controller::boot() {
  if (savesImage() && params().save_as.empty()) {
    static std::deque<ImageDraft> untilExit;  // gem5 never destroys a SimObject.
    draft_ = &untilExit.emplace_back(params().image);
    if (!draft_->lock()) throw BadInput(params().image + " is in use by another run: wait for it");
  }
  const uint64_t crashAt = params().crash_at;
  Boot boot =
      params().image.empty() ? Boot{} : bootImage(params().image, design_, settings_, crashAt);
  recoveryWrites_ = boot.recoveryWrites;
  recovery_ =
      std::make_unique<RecoveryReplay>(boot.recoverySteps, static_cast<Domain>(settings_[kDomain]));
  mayFormat_ = !boot.recovered;
  if (boot.cutShort) {
    if (savesImage()) saveCrashed(boot.nvram);
    powered_ = false;
    boot.nvram = {};
  }
  machine_ = std::make_unique<Machine>(*this, params(), systemSide_, design_.parts, settings_,
                                       stats_, std::move(boot.nvram));
  if (crashAt > boot.recoveryWrites) {
    cut_ = std::make_unique<PowerCut>(machine_->hardware().nvram(), crashAt - boot.recoveryWrites);
  }
}

void Controller::resetStats() {
  ClockedObject::resetStats();
  export_.beingReset();
}

void Controller::preDumpStats() {
  ClockedObject::preDumpStats();
  export_.beingDumped();
}

gem5::Port& Controller::getPort(const std::string& name, gem5::PortID index) {
  if (name == "link_in") return linkIn_;
  if (name == "system_side") return systemSide_;
  return ClockedObject::getPort(name, index);
}

void Controller::init() {
  auto* workload = dynamic_cast<Workload*>(system().workload);
  if (workload == nullptr) failInput("the System's workload must be an SspWorkload");
  if (system().cacheLineSize() != kLineBytes) failInput("the System's lines must be 64 B");
  workload->tell(*this);
  if (system().threads.size() > static_cast<int>(settings_[kCores]))
    failInput("each thread context needs a core unit of its own");
  params().process->envp.push_back(std::string(SSP_ENV_HEAP_BYTES) + "=" +
                                   std::to_string(machine_->hardware().layout().heapBytes()));
}

void Controller::regProbeListeners() {
  for (gem5::BaseCPU* cpu : params().setup_cpus) setupWatches_.emplace_back(*cpu, [] {});
}

void Controller::startup() {
  machine_->start(*params().process);
  regions_.startClock();
  if (!powered_) {
    // The power failed during recovery. gem5 dumps no stats at tick 0.
    export_.recovered(recoveryWrites_, 0);
    timeline_.after(1, [this] { stop(kPowerCut); });
  } else if (recovery_->empty()) {
    begin();
  } else {
    recovery_->start(machine_->gate(), [this] {
      timeline_.after(0, [this] {
        export_.recovered(recoveryWrites_, recovery_->endedAt() / clockPeriod());
        export_.resetGem5s();
        regions_.skipCycles();
        begin();
      });
    });
  }
}

void Controller::begin() {
  machine_->powerOn();
  timeline_.after(params().watchdog, [this] { watch(); });
}

gem5::DrainState Controller::drain() {
  return drainWhen(
      *this, [this] { return machine_->idle() && systemSide_.idle(); },
      [this] { signalDrainDone(); });
}

void Controller::serialize(gem5::CheckpointOut& /*checkpoint*/) const {
  failInput("a gem5 checkpoint cannot hold the persistence hardware: save a heap image instead");
}

std::vector<uint64_t> Controller::progress() const {
  return {regions_.isOpen(), regions_.isOpen() ? regions_[kInstructions] : executed(),
          regions_[kTransactions]};
}

uint64_t Controller::executed() const {
  std::set<const gem5::BaseCPU*> cpus(params().cpus.begin(), params().cpus.end());
  for (gem5::ThreadContext* thread : system().threads) cpus.insert(thread->getCpuPtr());
  uint64_t instructions = 0;
  for (const gem5::BaseCPU* cpu : cpus) instructions += cpu->totalInsts();
  return instructions;
}

void Controller::watch() {
  if (ended_) return;
  watchdog_->look();
  if (params().max_instructions != 0 && executed() > params().max_instructions) {
    failRun("the guest ran more than " + std::to_string(params().max_instructions) +
            " instructions: it is in an endless loop, or sim.max_instructions is too low");
  }
  if (settings_[kCheck] != 0) Machine::guarded([this] { machine_->hardware().design().audit(); });
  timeline_.after(params().watchdog, [this] { watch(); });
}

void Controller::systemCall() { watchdog_->memoryChanged(); }

void Controller::threadStarts() {
  mayFormat_ = false;
  Machine::guarded([this] { endSetup(); });
}

void Controller::threadExits(unsigned core) {
  if (formatting() ? formatter_->inSection() : machine_->hardware().inSection(core)) {
    failRun("a section on core " + std::to_string(core) + " is still open at exit");
  }
}

void Controller::beginSetup(CoreId core) {
  if (!mayFormat_ || formatting() || machine_->hardware().inSection(core)) return;
  formatter_ = std::make_unique<Formatter>(machine_->hardware().nvram().array());
  regions_.stopClock();
  if (!params().setup_cpus.empty()) gem5::exitSimLoop("sspsim: set-up");
}

void Controller::endSetup() {
  if (!formatting()) return;
  if (formatter_->inSection()) throw GuestError("untimed set-up ends inside a section");
  formatter_.reset();
  regions_.startClock();
  if (!params().setup_cpus.empty()) gem5::exitSimLoop("sspsim: set-up");
}

// Background writes count for the region whose sections caused them, so at either edge the cores
// stand still until the controller is idle. That wait is not part of the region's cycles.
void Controller::openRegion(Done done) {
  if (regions_.isOpen()) throw GuestError("ROI_BEGIN inside the measured region");
  endSetup();
  machine_->settle([this, done = std::move(done)] {
    regions_.open();
    export_.resetGem5s();
    done();
  });
}

void Controller::closeRegion(Done done) {
  if (regions_.isClosed()) throw GuestError("ROI_END outside the measured region");
  regions_.stopClock();
  machine_->settle([this, done = std::move(done)] {
    regions_.close();
    export_.dump(StatsExport::Dump::kRegionEnd);
    done();
  });
}

void Controller::guestExits(int status) {
  for (CoreId core = 0; running() && core < settings_[kCores]; ++core) threadExits(core);
  finish(status);
}

void Controller::finish(int status) {
  if (!running()) return;
  if (status == 0 && formatting()) threadExits(0);
  finishing_ = true;
  exitStatus_ = status;
  regions_.stopClock();
  machine_->settle([this] {
    for (const Line line : machine_->lines().all()) machine_->lines().clean(line);
    machine_->settle([this] {
      if (settings_[kCheck] != 0) machine_->hardware().design().audit();
      if (exitStatus_ == 0 && savesImage()) save();
      stop(kGuestExited);
    });
  });
}

void Controller::save() {
  Hardware& hardware = machine_->hardware();
  for (CoreId core = 0; core < settings_[kCores]; ++core) {
    if (!hardware.inSection(core)) continue;
    saveCrashed(hardware.nvram().array());
    return;
  }
  saveClean();
}

void Controller::saveClean() {
  Hardware& hardware = machine_->hardware();
  const LineStore& nvram = hardware.nvram().array();
  std::vector<Page> pages = hardware.design().splitPages();
  nvram.forEachPage([&](uint64_t number, const LineStore::PageData& /*data*/) {
    if (number < hardware.layout().heapPages) pages.push_back(Page{number});
  });
  hardware.layout().forEachEntry(nvram, [&](Page page, Frame) { pages.push_back(page); });
  LineStore heap;
  for (const Page page : pages) {
    for (unsigned i = 0; i < kPageLines; ++i) {
      const LineData& data = machine_->lines().newest(lineOf(page, i));
      if (data != LineData{}) heap.at(raw(lineOf(page, i)) * kLineBytes) = data;
    }
  }
  saveCleanImage(imageTarget(), heap);
  publish();
}

void Controller::saveCrashed(const LineStore& nvram) {
  saveCrashedImage(imageTarget(), nvram, design_, settings_);
  publish();
}

ImageTarget Controller::imageTarget() const {
  return {draft_ ? draft_->path() : params().save_as, params().process->progName()};
}

void Controller::publish() {
  const std::string note = draft_ ? draft_->publish() : "";
  if (!note.empty()) std::cerr << "sspsim: warning: " << note << '\n';
}

void Controller::cutPower() {
  powered_ = false;
  Hardware& hardware = machine_->hardware();
  if (savesImage()) {
    LineStore survivors = cut_->survivors(params().seed);
    if (hardware.nvram().cachesAreDurable()) {
      for (const Line line : machine_->lines().all()) {
        if (!hardware.drainsInPlace(line)) continue;
        survivors.at(raw(hardware.design().locate(line))) = machine_->lines().newest(line);
      }
    }
    Machine::guarded([&] { saveCrashed(survivors); });
  }
  stop(kPowerCut);
}

// gem5 dumps only once a tick. The guest may just have asked it to, and it dumps again as it exits.
void Controller::stop(const char* cause) {
  if (!regions_.isClosed()) {
    using Dump = StatsExport::Dump;
    const Dump dump = regions_.isOpen() ? Dump::kRegionEnd : Dump::kRunEnd;
    regions_.close();
    timeline_.after(1, [this, dump] { export_.dump(dump); });
  }
  timeline_.after(2, [this, cause] {
    ended_ = true;
    gem5::exitSimLoop(cause, exitStatus_);
  });
}

}  // namespace sspsim::gem5_host
