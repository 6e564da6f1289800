#pragma once

#include <string>

#include "engine/sim/breakdown.h"
#include "engine/sim/simulation.h"

namespace sspsim::engine {

struct RunOptions {
  std::string image;     // Loaded if it exists.
  std::string saveAs;    // An ImageDraft's path, written unless the run fails.
  uint64_t crashAt = 0;  // The NVRAM write at which the power fails, unless zero.
  Timeline* timeline = nullptr;
  RequestTrace* requests = nullptr;
  EventTrace* events = nullptr;
  Breakdown* breakdown = nullptr;
};

// One run from power-on to power-off, whether that is a clean exit or a cut.
Outcome runGuest(const Guest& guest, const DesignInfo& design, const Settings& settings,
                 const RunOptions& options, const Simulation::Progress& progress);

}  // namespace sspsim::engine
