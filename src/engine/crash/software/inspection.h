#pragma once

#include <functional>
#include <optional>
#include <string>

#include "engine/crash/software/history.h"

namespace sspsim::engine {

struct Finding {
  std::string wrong;       // Empty if the promise was kept.
  Contents contents;       // With the transactions in doubt settled.
  ObjectPromises objects;  // Likewise.
  Cost recovery;           // If it was timed.
};

struct Restart {
  const Guest& guest;
  const DesignInfo& design;
  const Settings& settings;
  std::string fault;
  uint64_t mostInstructions;
  std::function<void()> poll;  // May throw, to end the search.
};

// Starts the guest on what a cut left, lets its runtime recover, and reads the pool back through
// rt_read. Then it allocates, to see that the runtime knows which blocks are in use. Under a
// design with objects it is the kernel that recovers, and no guest code runs.
Finding inspect(const Restart& restart, LineStore nvram, const Promise& promise, bool timed);

}  // namespace sspsim::engine
