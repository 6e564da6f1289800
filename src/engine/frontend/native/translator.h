#pragma once

#include <deque>
#include <vector>

#include "engine/frontend/native/context.h"
#include "engine/isa/decoder.h"

namespace sspsim::engine {

// Returns host code that runs the block: the guest's own instructions, between calls of the
// context's helpers. It may lie anywhere, and refers to what is added to `sites`.
std::vector<uint8_t> translate(const Decoder::Decoded& decoded, std::deque<Site>& sites);

// Where to go on from an instruction of such code that has raised an exception; null if that
// instruction cannot raise one.
const uint8_t* recoveryFor(const uint8_t* instruction);

}  // namespace sspsim::engine
