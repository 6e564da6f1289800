// The parameters and stats of persistent memory objects.
#pragma once

#include "persist/parameters.h"
#include "persist/stats.h"
#include "persist/types.h"

namespace sspsim::engine {

enum class ObjectScheme : uint8_t { kGpmo, kLpmo };

struct ObjectOptions {
  // In the order of the choices of lpmo.shadows.
  enum class Shadows : uint8_t { kDram, kCxlDram, kNvram };

  // Throws BadInput if the keys do not fit together.
  ObjectOptions(const Settings& settings, ObjectScheme scheme);

  // Whether the program's own stores go to NVRAM.
  bool inPlace() const { return shadows == Shadows::kNvram; }

  Shadows shadows = Shadows::kNvram;
  bool integrity = false, deviceEncrypts = false;
  uint64_t depth = 0, seed = 0;
  Cycle cipherCycles = 0, hashCycles = 0;  // For a line.
  Cycle scanCycles = 0, faultLatency = 0, attachLatency = 0, queueLatency = 0;
};

struct ObjectStats {
  const Stat attaches, psyncs, pagesSynced, faults, pagesLoaded;
  const Stat faultCycles, psyncDataCycles, psyncOtherCycles, attachCycles, attachStallCycles,
      detachCycles, backgroundCycles;
  const Stat predictions, predictionsUsed, predictionsTimely;
  const Stat trustedPages;
};
extern const ObjectStats kObjectStats;

}  // namespace sspsim::engine
