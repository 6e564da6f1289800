#pragma once

#include "engine/crash/restart/recording.h"

namespace sspsim::engine {

// Records the first run under a software design. Then, if `search` and the program's calls say what
// its pool should hold, it checks that the design keeps that promise, as the findings' `design`.
std::shared_ptr<const Recorded> searchSoftware(const SearchRequest& request, bool search,
                                               Findings& findings);

}  // namespace sspsim::engine
