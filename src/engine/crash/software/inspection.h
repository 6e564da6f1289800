#pragma once

#include <functional>
#include <optional>
#include <string>

#include "engine/crash/software/history.h"
#include "engine/sim/simulation.h"

namespace sspsim::engine {

struct InspectionResult {
  std::string violation;    // Empty if recovery left what was expected.
  Contents contents;        // With the transactions in doubt settled.
  ExpectedObjects objects;  // Likewise.
  RecoveryCost recovery;    // If it was timed.
};

struct Restart {
  const Guest& guest;
  const DesignInfo& design;
  const Settings& settings;
  std::string fault;
  uint64_t mostInstructions;
  std::function<void()> poll;  // May throw, to end the search.
};

// Starts the guest on what a cut left, lets its runtime recover, and reads the pool back through
// rt_read. Then it allocates, to see that the runtime knows which blocks are in use. Under a
// design with objects it is the kernel that recovers, and no guest code runs.
InspectionResult inspect(const Restart& restart, LineStore nvram, const ExpectedState& expected,
                         bool timed);

}  // namespace sspsim::engine
