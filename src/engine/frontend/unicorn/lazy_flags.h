// Unicorn 2.1.4 keeps the arithmetic flags as an operation and its operands. A few instructions
// replace an operand with the flags themselves before they reach memory, but an access that is
// stopped puts back the operation that the instruction began with. The flags would then be wrong
// when it starts again.
#pragma once

#include <cstdint>

namespace sspsim::engine {

// For a fault at `pc`, before any other thread runs. `code` is the instruction's bytes, and
// `hooked` says whether it has a code hook.
void mendFlags(uint64_t pc, const uint8_t* code, bool hooked);

}  // namespace sspsim::engine
