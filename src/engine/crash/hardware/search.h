#pragma once

#include "engine/crash/common/report.h"

namespace sspsim::engine {

// Whether a hardware design keeps its promise. Its recovery runs on a recorded trace of NVRAM.
SearchReport searchHardware(const SearchRequest& request);

}  // namespace sspsim::engine
