#pragma once

#include "engine/crash/restart/restarter.h"

namespace sspsim::engine {

// Whether a restart on the `heap` that a run has left reads anything that the program stored in
// that run. The records of pm_alloc, of the kernel and of a library do not count, since a restart
// reads those even if it cannot find its own data. `restart` must have been surveyed.
bool readsOwnData(const History& history, const BootHeap& heap, const Restart& restart);

}  // namespace sspsim::engine
