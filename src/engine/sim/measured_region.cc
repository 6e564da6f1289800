#include "engine/sim/measured_region.h"

#include <algorithm>

#include "persist/drift.h"

namespace sspsim::engine {

// Background writes count for the region whose sections caused them, so at either edge the cores
// stand still until the controller is idle. That wait is not part of the region's cycles.
void MeasuredRegion::waitForIdleHardware(Cycle time) {
  machine_.events().runAll();
  start_ = std::max(time, machine_.now());
  cores_.holdUntil(start_);
}

void MeasuredRegion::open(Cycle time) {
  restart(time);
  state_ = State::kOpen;
}

void MeasuredRegion::restart(Cycle time) {
  waitForIdleHardware(time);
  stats_ = measured_;
  if (Ledger* ledger = machine_.ledger()) ledger->restart(start_);
  resumeDrift(stats_, start_);
  modules_.regionOpened();
  if (Timeline* timeline = machine_.timeline()) timeline->restart(start_);
  if (RequestTrace* requests = machine_.requests()) requests->openRegion(start_);
  hostStart_ = Clock::now();
}

void MeasuredRegion::close(Cycle time) {
  const Cycle length = time - std::min(time, start_);
  for (size_t core = 0; core < cores_.size(); ++core) cores_[core].chargeTime();
  waitForIdleHardware(time);
  if (RequestTrace* requests = machine_.requests()) requests->closeRegion(length);
  keep(length);
}

// A cut before ROI_BEGIN cannot know that one was coming, and reports the run from its start.
void MeasuredRegion::closeAtCut() { keep(machine_.now() - start_); }

void MeasuredRegion::keep(Cycle length) {
  Ledger* const ledger = machine_.ledger();
  if (ledger != nullptr) ledger->flush();
  stats_[kCycles] += length;
  if (ledger != nullptr) ledger->keep();
  measured_ = stats_;
  state_ = State::kClosed;
  hostSeconds_ += std::chrono::duration<double>(Clock::now() - hostStart_).count();
}

}  // namespace sspsim::engine
