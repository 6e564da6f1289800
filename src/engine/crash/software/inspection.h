#pragma once

#include <string>

#include "engine/crash/restart/trial.h"
#include "engine/crash/software/promises.h"

namespace sspsim::engine {

struct InspectionResult {
  std::string violation;    // Empty if recovery left what was expected.
  Contents contents;        // With the transactions in doubt settled.
  ExpectedObjects objects;  // Likewise.
  RecoveryCost recovery;    // If it was timed.
};

// Has the guest's rt_open go on to be inspected. Returns false under a design with objects, where
// it is the kernel that recovers, and no guest code runs.
bool prepareInspection(Simulation& simulation);

// Lets the runtime recover what a cut left, and reads the pool back through rt_read. Then it counts
// the blocks in use and allocates, to see that the runtime knows which those are.
InspectionResult inspect(Simulation& simulation, const ExpectedState& expected,
                         const Trial::RunToExit& runToExit);

}  // namespace sspsim::engine
