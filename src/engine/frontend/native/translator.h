#pragma once

#include <deque>
#include <vector>

#include "engine/frontend/native/context.h"
#include "engine/isa/decoder.h"

namespace sspsim::engine {

// Returns host code that runs the block: the guest's own instructions, between calls of the
// context's helpers. It may lie anywhere, and refers to what is added to `sites`.
std::vector<uint8_t> translate(const Decoder::Decoded& decoded, std::deque<Site>& sites);

}  // namespace sspsim::engine
