#pragma once

#include <string>

#include "engine/isa/registers.h"

namespace sspsim::engine {

// What the simulated processor says that it is.
enum class IsaLevel : uint8_t { kV2, kV3 };

// The components of xsave's area that it has, as XCR0: x87, SSE and AVX.
constexpr uint32_t kStateComponents = 7, kAvxComponent = 4;

void executeCpuid(RegisterFile& registers, IsaLevel level);
// The features that cpuid announces, as /proc/cpuinfo names them.
std::string cpuinfoFlags(IsaLevel level);
bool hostHasV3();

}  // namespace sspsim::engine
