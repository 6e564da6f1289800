// Whether a measured region is at steady state: its second half beside its first.
#pragma once

#include "persist/stats.h"

namespace sspsim {

// A region begins, or goes on after a gap, at this time.
void resumeDrift(Stats& stats, Cycle time);
// A transaction has committed, and has been counted.
void sampleDrift(Stats& stats, Cycle time);
// Whether the last half of so many transactions, a power of two, took the time and the writes for
// each that the quarter before did.
bool hasSettled(Stats& stats, uint64_t transactions);

}  // namespace sspsim
