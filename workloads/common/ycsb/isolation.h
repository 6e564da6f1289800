/* How requests are kept apart: by the workload's locks, or by the snapshot isolation of a runtime
 * that has it. Then a transaction begins again whenever a call below returns false. */
#ifndef WORKLOADS_YCSB_ISOLATION_H
#define WORKLOADS_YCSB_ISOLATION_H

#include "../access.h"

#if defined(SSPSIM_SOFTWARE) && !defined(SSPSIM_DIRECT) && !defined(SSPSIM_ISOLATED)
#include "../../../runtimes/snapshots.h"

/* The same objects are linked with every runtime. */
#pragma weak rt_snapshot_read
#pragma weak rt_try_commit
#pragma weak rt_last_stamp

static inline void choose_isolation(bool locks) { rt_takes_snapshots = rt_try_commit && !locks; }
static inline bool by_snapshots(void) { return rt_takes_snapshots; }
static inline uint64_t last_stamp(void) { return rt_last_stamp(); }

static inline bool try_read(void* to, const void* from, size_t size) {
  if (by_snapshots()) return rt_snapshot_read(to, from, size);
  READ_BYTES(to, from, size);
  return true;
}

static inline bool try_end(void) {
  if (by_snapshots()) return rt_try_commit();
  TX_END();
  return true;
}
#else
static inline void choose_isolation(bool locks) { (void)locks; }
static inline bool by_snapshots(void) { return false; }
static inline uint64_t last_stamp(void) { return 0; }
#define try_read(to, from, size) (READ_BYTES(to, from, size), true)
#define try_end() \
  __extension__({ \
    TX_END();     \
    true;         \
  })
#endif

#endif
