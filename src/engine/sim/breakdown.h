#pragma once

#include "engine/machine/ledger.h"
#include "engine/sim/code_map.h"

namespace sspsim::engine {

// What a run is asked to share its stats out by, and the answer.
struct Breakdown {
  Cycle interval = 0;
  Ledger::Shares shares;
  CodeMap code;
};

}  // namespace sspsim::engine
