#pragma once

#include <string_view>

#include "engine/core/block.h"

namespace sspsim::engine {

struct InstructionCost {
  Port port;
  uint8_t latency;
  // The real instruction is microcoded or its time depends on its data, or it is not in the table.
  bool approximate;
};

// The computing part of an instruction, by its mnemonic without prefixes.
InstructionCost costOf(std::string_view mnemonic, bool vector, bool x87);

}  // namespace sspsim::engine
