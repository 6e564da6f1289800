#pragma once

#include "engine/core/block.h"
#include "engine/isa/disassembly.h"

namespace sspsim::engine {

// Appends an instruction and its micro-ops to a block.
void addMicroOps(const Disassembly& instruction, Block& block);

}  // namespace sspsim::engine
