/* The only way in which a workload reaches the persistent heap. For a hardware design these are
 * loads and stores. With SSPSIM_SOFTWARE they are calls to a runtime, and a pointer into the heap
 * is a logical address that nothing else may follow. With SSPSIM_DIRECT too, the heap is an object,
 * and only TX_BEGIN, TX_END and the allocator call the runtime. */
#ifndef WORKLOADS_ACCESS_H
#define WORKLOADS_ACCESS_H

#include <ssp_isa.h>
#include <string.h>

#include "harness.h"

#define LINE 64

/* A workload takes no locks if the runtime isolates transactions itself. */
#ifdef SSPSIM_ISOLATED
#define TAKES_LOCKS 0
#else
#define TAKES_LOCKS 1
#endif

#ifdef SSPSIM_SOFTWARE
#include "pool.h"

#define TX_BEGIN() rt_begin()
#define TX_END() rt_commit()
#ifdef SSPSIM_DIRECT
#define READS_IN_PLACE 1
#define WRITES_IN_PLACE 1
#define READ(lvalue) (lvalue)
#define WRITE(lvalue, value) ((void)((lvalue) = (value)))
#define READ_BYTES(to, from, size) memcpy(to, from, size)
#define WRITE_BYTES(to, from, size) memcpy(to, from, size)
#else
#define READS_IN_PLACE 0
#define WRITES_IN_PLACE 0
/* The comma drops the qualifiers of the lvalue's type. */
#define READ(lvalue)                          \
  __extension__({                             \
    __typeof__((void)0, lvalue) read_;        \
    rt_read(&read_, &(lvalue), sizeof read_); \
    read_;                                    \
  })
#define WRITE(lvalue, value)                         \
  do {                                               \
    __typeof__(lvalue) written_ = (value);           \
    rt_write(&(lvalue), &written_, sizeof written_); \
  } while (0)
#define READ_BYTES(to, from, size) rt_read(to, from, size)
#define WRITE_BYTES(to, from, size) rt_write(to, from, size)
#endif
#define WRITE_ALONE(lvalue, value) \
  do {                             \
    TX_BEGIN();                    \
    WRITE(lvalue, value);          \
    TX_END();                      \
  } while (0)
#define HEAP(function) pool_##function

#else
#define TX_BEGIN() ATOMIC_BEGIN()
#define TX_END() ATOMIC_END()
/* Whether a plain pointer into the heap will do instead of these macros. */
#define READS_IN_PLACE 1
#define WRITES_IN_PLACE 0
#define READ(lvalue) (lvalue)
#define WRITE(lvalue, value) ATOMIC_STORE(&(lvalue), value)
/* A transaction of one write. WRITE itself is only for use inside one. */
#define WRITE_ALONE(lvalue, value) WRITE(lvalue, value)
#define READ_BYTES(to, from, size) memcpy(to, from, size)
#define WRITE_BYTES(to, from, size) pm_memcpy(to, from, size)
/* HEAP(root) is pm_root, or its counterpart over a runtime. Likewise for the other pm_ calls. */
#define HEAP(function) pm_##function
#endif

static inline void* tx_alloc(size_t size) {
  void* block = HEAP(alloc)(size);
  if (!block) fail("the persistent heap is full: lower --size");
  return block;
}

static inline void tx_free(void* block) { HEAP(free)(block); }

/* An abort has taken back this many of the thread's allocations. */
static inline void forget_blocks(size_t count) {
#ifdef SSPSIM_SOFTWARE
  pool_tally.blocks -= count;
#else
  (void)count;
#endif
}

#endif
