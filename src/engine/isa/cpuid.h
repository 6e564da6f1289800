#pragma once

#include "engine/isa/registers.h"

namespace sspsim::engine {

// Does what `cpuid` does on the simulated processor.
void executeCpuid(RegisterFile& registers);

}  // namespace sspsim::engine
