/* Repeats a run's transactions, one at a time, on a model in DRAM. */
#ifndef WORKLOADS_REPLAY_H
#define WORKLOADS_REPLAY_H

#include <stdint.h>

/* Calls apply(i) for each transaction, in order of time_of(i). A transaction's time is the highest
 * clock among its locks, and it leaves each of them one past that. Transactions of one time
 * therefore share no lock, so they commute. */
void replay(uint32_t (*time_of)(uint64_t index), void (*apply)(uint64_t index));

#ifdef SSPSIM_ISOLATED
/* A transaction that takes no locks calls this last, and time_of is then not called. Of two that
 * conflict, the one that commits first has read the clock first. */
extern __thread uint64_t last_timestamp;
static inline void record_timestamp(void) {
  uint64_t low, high;
  __asm__ __volatile__("rdtscp" : "=a"(low), "=d"(high) : : "rcx", "memory");
  last_timestamp = high << 32 | low;
}
/* What each transaction recorded, or zero. NULL unless the run is checked. */
extern uint64_t* timestamps;
#else
static inline void record_timestamp(void) {}
#endif

#endif
