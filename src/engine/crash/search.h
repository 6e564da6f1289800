#pragma once

#include "engine/crash/common/report.h"

namespace sspsim::engine {

// `settings` should have checking mode on. Throws RunFailed if the guest itself fails.
SearchReport searchCrashes(const Guest& guest, const DesignInfo& design, const Settings& settings,
                           const SearchOptions& options, const SearchProgress& progress);

}  // namespace sspsim::engine
