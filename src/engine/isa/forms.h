#pragma once

#include "engine/isa/disassembly.h"
#include "engine/isa/form.h"

namespace sspsim::engine {

// `spare` is overwritten.
Form formOf(const Disassembly& instruction, Disassembly& spare, bool hostHasV3);

}  // namespace sspsim::engine
