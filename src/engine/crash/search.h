#pragma once

#include "engine/crash/common/report.h"

namespace sspsim::engine {

// Asks two things: whether the design keeps its promise, and whether the program survives what that
// promise and x86 allow. The settings should have checking mode on, and the process one thread.
// Throws RunFailed if the guest fails with no cut.
Findings searchCrashes(const SearchRequest& request);

}  // namespace sspsim::engine
