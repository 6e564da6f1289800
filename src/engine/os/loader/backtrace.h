#pragma once

#include <string>

#include "engine/os/loader/program.h"

namespace sspsim::engine {

// " from f from g": the direct calls that led to `pc`, so that a failure inside the C library names
// the program's own function too. The list ends at a call through a pointer, and may be empty.
std::string describeCallers(const Program& program, uint64_t pc, uint64_t stackPointer);

}  // namespace sspsim::engine
