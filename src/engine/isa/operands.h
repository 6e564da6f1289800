// Which registers and bytes an instruction works on. Capstone's word is taken only where
// tests/engine/isa/test_against_the_host.py bears it out.
#pragma once

#include "engine/isa/disassembly.h"
#include "engine/isa/encoding.h"
#include "engine/isa/form.h"

namespace sspsim::engine {

Address addressOf(const Disassembly& instruction, const cs_x86_op& operand);
// Neither of these covers the stack's use by a push or a pop.
RegisterUse registersOf(const Disassembly& instruction, const Encoding& encoding);
std::optional<MemoryUse> memoryUseOf(const Disassembly& instruction, const Encoding& encoding);

}  // namespace sspsim::engine
