#pragma once

#include <vector>

#include "persist/overlay.h"

namespace sspsim::engine {

// How long a recovery takes on the idle NVRAM controller.
Cycle timeRecovery(const std::vector<Overlay::Step>& steps, const Settings& settings);

}  // namespace sspsim::engine
