#include "engine/sim/simulation.h"

#include <algorithm>

#include "engine/modules/runtime/declarations.h"

namespace sspsim::engine {
namespace {

constexpr std::chrono::milliseconds kProgressInterval{100};
// In checking mode, the caches and frames are audited after this many pauses of the guest.
constexpr unsigned kPausesPerAudit = 16;

}  // namespace

Simulation::Simulation(const Guest& guest, const DesignInfo::Parts& design,
                       const Settings& settings, Boot boot, bool bare)
    : checking_(settings[kCheck] != 0 && !bare),
      recovered_(boot.recovered),
      machine_(design, settings, stats_, std::move(boot.nvram)),
      program_(guest.binary, guest.arguments,
               settings[kDramSize] / kPageBytes * kPageBytes - kSystemDramBytes,
               machine_.hardware().layout().heapBytes()),
      heap_(program_.space.bytes(GuestAddr{kPersistentBase}), settings[kCores],
            checking_ && design.atomic),
      process_(
          program_, machine_, heap_, settings, stats_, guest.streams,
          [this](Thread& thread, ssp_doorbell bell) { control(thread, bell); }, bare) {
  loadHeap();
  process_.kernel.dax.mount();
}

void Simulation::loadHeap() {
  Hardware& hardware = machine_.hardware();
  const LineStore& nvram = hardware.nvram().array();
  nvram.forEachPage([&](uint64_t number, const LineStore::PageData& /*data*/) {
    if (number < hardware.layout().heapPages) loadedPages_.push_back(Page{number});
  });
  hardware.layout().forEachEntry(nvram, [&](Page page, Frame) { loadedPages_.push_back(page); });
  for (const Page page : hardware.design().splitPages()) loadedPages_.push_back(page);
  for (const Page page : loadedPages_) {
    program_.space.markLoaded(page);
    for (unsigned i = 0; i < kPageLines; ++i)
      heap_.line(lineOf(page, i)) = machine_.peek(lineOf(page, i));
  }
}

std::vector<Page> Simulation::heapPages() const {
  std::vector<Page> pages = program_.space.touchedHeapPages();
  pages.insert(pages.end(), loadedPages_.begin(), loadedPages_.end());
  std::sort(pages.begin(), pages.end());
  pages.erase(std::unique(pages.begin(), pages.end()), pages.end());
  return pages;
}

std::vector<std::string> Simulation::contents() const {
  std::vector<std::string> names;
  // The allocator's records follow the fall-back log.
  if (!program_.space.blank(GuestAddr{kPersistentBase + SSP_LOG_END})) names.emplace_back();
  for (const Dax::Handle& file : process_.kernel.dax.list()) names.push_back(file->name);
  return names;
}

LineStore Simulation::logicalHeap() const {
  LineStore store;
  for (const Page page : heapPages()) {
    for (unsigned i = 0; i < kPageLines; ++i) {
      const Line line = lineOf(page, i);
      if (heap_.line(line) != LineData{}) store.at(raw(line) * kLineBytes) = heap_.line(line);
    }
  }
  return store;
}

Cost Simulation::recovery() const {
  const Cost opening = process_.kernel.notes.opening();
  return opening.cycles != 0 ? opening : process_.kernel.objects.recovery();
}

Outcome Simulation::run(const Progress& progress) {
  Clock::time_point reported = hostStart_ = Clock::now();
  std::optional<int> status;
  for (unsigned pauses = 1; !(status = process_.resume()); ++pauses) {
    if (checking_ && process_.timed && pauses % kPausesPerAudit == 0) machine_.audit();
    if (!progress || Clock::now() - reported < kProgressInterval) continue;
    reported = Clock::now();
    const bool measuring = region_ == Region::kOpen;
    progress(measuring, measuring ? stats_[kInstructions] : process_.executed,
             stats_[kTransactions]);
  }
  machine_.events().runAll();
  machine_.caches().writeBackAll();
  if (region_ != Region::kClosed) closeRegion(process_.endTime());
  machine_.events().runAll();
  if (checking_) checkFinalHeap();
  return {*status, measured_, hostSeconds_, false, process_.kernel.files.refused()};
}

void Simulation::control(Thread& thread, ssp_doorbell bell) {
  switch (bell) {
    case SSP_BELL_SETUP_BEGIN:
      if (!process_.everThreaded() && !recovered_ && !process_.inSection(thread) &&
          program_.space.touchedHeapPages().empty()) {
        process_.setTimed(false);
      }
      break;
    case SSP_BELL_SETUP_END:
      endSetup(thread);
      break;
    case SSP_BELL_ROI_BEGIN:
      if (region_ == Region::kOpen) throw GuestError("ROI_BEGIN inside the measured region");
      endSetup(thread);
      openRegion(thread.task.time);
      break;
    default:
      if (region_ == Region::kClosed) throw GuestError("ROI_END outside the measured region");
      closeRegion(thread.task.time);
  }
}

// No design has touched the heap yet, so each page is still in the frame of its own number.
void Simulation::endSetup(Thread& thread) {
  if (process_.timed || process_.bare) return;
  if (process_.inSection(thread)) throw GuestError("untimed set-up ends inside a section");
  LineStore& nvram = machine_.hardware().nvram().array();
  for (const Page page : program_.space.touchedHeapPages()) {
    std::copy_n(&heap_.line(lineOf(page, 0)), kPageLines, nvram.page(raw(page)).begin());
  }
  process_.setTimed(true);
  thread.core->restartAt(thread.task.time);
  if (formatted_) formatted_();
}

// Background writes count for the region whose sections caused them, so at either edge the cores
// stand still until the controller is idle. That wait is not part of the region's cycles.
void Simulation::settle(Cycle time) {
  machine_.events().runAll();
  regionStart_ = std::max(time, machine_.now());
  process_.holdCoresUntil(regionStart_);
}

void Simulation::openRegion(Cycle time) {
  settle(time);
  stats_ = measured_;  // Regions add up.
  notes().carryOver();
  process_.kernel.objects.startRegion();
  region_ = Region::kOpen;
  if (Timeline* timeline = machine_.timeline()) timeline->restart(regionStart_);
  if (RequestTrace* requests = machine_.requests()) requests->openRegion(regionStart_);
  hostStart_ = Clock::now();
}

void Simulation::closeRegion(Cycle time) {
  const Cycle length = time - std::min(time, regionStart_);
  settle(time);
  if (RequestTrace* requests = machine_.requests()) requests->closeRegion(length);
  stats_[kCycles] += length;
  keepMeasured();
}

// A cut before ROI_BEGIN cannot know that one was coming, and reports the run from its start.
Outcome Simulation::cutShort() {
  if (region_ != Region::kClosed) {
    stats_[kCycles] += machine_.now() - regionStart_;
    keepMeasured();
  }
  return {0, measured_, hostSeconds_, true};
}

void Simulation::keepMeasured() {
  measured_ = stats_;
  region_ = Region::kClosed;
  hostSeconds_ += std::chrono::duration<double>(Clock::now() - hostStart_).count();
}

void Simulation::checkFinalHeap() {
  machine_.audit();
  const LineStore& nvram = machine_.hardware().nvram().array();
  for (const Page page : heapPages()) {
    for (unsigned i = 0; i < kPageLines; ++i) {
      const Line line = lineOf(page, i);
      if (nvram.read(raw(machine_.hardware().design().locate(line))) != heap_.line(line)) {
        throw CheckFailed("at exit, NVRAM differs from the guest's heap at " + guestAddress(line));
      }
    }
  }
}

void validate(const DesignInfo::Parts& design, const Settings& settings) {
  Stats stats;
  Machine machine(design, settings, stats, {});
  Scheduler scheduler(settings, machine.events());
  HeapView heap(nullptr, 1, false);
  const Core core(0, settings, stats, machine, scheduler, heap);
  const ObjectOptions objects(settings, objectSchemeOf(machine.hardware().design()));
}

}  // namespace sspsim::engine
