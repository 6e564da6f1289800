/* The heap of a software design. A runtime cannot be audited, so the harness keeps its own count
 * of blocks, in DRAM. */
#ifndef WORKLOADS_POOL_H
#define WORKLOADS_POOL_H

#include <ssp_isa.h>
#include <stdbool.h>
#include <stdint.h>

#include "../../runtimes/runtime.h"

#define pool_root rt_root
#define pool_root_size rt_root_size

/* What this thread has allocated. */
struct pool_tally {
  size_t blocks; /* Less those that it freed, so it may wrap. */
  uintptr_t lowest, end;
};
extern __thread struct pool_tally pool_tally;

static inline void* pool_alloc(size_t size) {
  void* block = rt_alloc(size);
  const uintptr_t at = (uintptr_t)block;
  pool_tally.blocks++;
  if (at < pool_tally.lowest) pool_tally.lowest = at;
  if (at + size > pool_tally.end) pool_tally.end = at + size;
  return block;
}

static inline void pool_free(void* block) {
  pool_tally.blocks--;
  rt_free(block);
}

void pool_open(void);
/* Each thread calls it when its transactions are over. */
void pool_leave(void);

/* How many blocks there should be. On a pool that an earlier run made, the count starts from what
 * the first census `found`. */
size_t pool_blocks(size_t found);
/* The range of the blocks that this thread has allocated, or an empty one at the root. */
struct pm_usage pool_audit(void);

#endif
