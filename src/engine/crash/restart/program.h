#pragma once

#include "engine/crash/restart/recording.h"

namespace sspsim::engine {

// Whether the program survives: the checker must exit with status 0 on each state. Fills in the
// findings' `program`, or says why there is none.
void checkProgram(const SearchRequest& request, std::shared_ptr<const Recorded> recorded,
                  Findings& findings);

// What the run does that is suspect or wasteful.
std::vector<Advice> adviseOn(const SearchRequest& request, const Recorded& recorded);

}  // namespace sspsim::engine
