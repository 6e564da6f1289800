#pragma once

#include "engine/isa/disassembly.h"
#include "engine/isa/encoding.h"

namespace sspsim::engine {

// Why the simulated processor does not run this instruction, or null if it does. The host will
// execute what passes, so whatever is not known to touch only the guest's state is refused.
const char* reasonToRefuse(const Disassembly& instruction, const Encoding& encoding,
                           bool hostHasV3);

// Capstone lets some others have the prefix.
bool mayBeLocked(const Disassembly& instruction);
// A no-op or a prefetch, whatever its operand.
bool isHint(const Encoding& encoding);
// It works on the vector or MMX registers, or on MXCSR.
bool isVector(const Disassembly& instruction);

}  // namespace sspsim::engine
