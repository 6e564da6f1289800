#pragma once

#include "engine/crash/common/report.h"

namespace sspsim::engine {

// searchCrashes for a hardware design, whose recovery runs on a recorded trace of NVRAM.
SearchReport searchByReplaying(const Guest& guest, const DesignInfo& design,
                               const Settings& settings, const SearchOptions& options,
                               const SearchProgress& progress);

}  // namespace sspsim::engine
