#pragma once

#include "engine/crash/common/report.h"

namespace sspsim::engine {

// searchCrashes for a software design, whose recovery is the guest's own code.
SearchReport searchByRestarting(const Guest& guest, const DesignInfo& design,
                                const Settings& settings, const SearchOptions& options,
                                const SearchProgress& progress);

}  // namespace sspsim::engine
