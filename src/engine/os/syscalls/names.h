#pragma once

#include <cstdint>
#include <string>

namespace sspsim::engine {

// "socket (41)", or the number alone if Linux has no such call.
std::string describeSyscall(uint64_t number);

}  // namespace sspsim::engine
