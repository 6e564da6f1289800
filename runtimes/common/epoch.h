/* A thread announces since when it has been at work, so that a collector can wait until all that
 * was under way has ended. */
#ifndef RUNTIMES_EPOCH_H
#define RUNTIMES_EPOCH_H

#include "common/base.h"

struct epoch {
  _Alignas(LINE) _Atomic uint64_t since; /* Zero while nobody need wait for the thread. */
};

/* It is announced before its stamp is chosen, so that no collector can miss it. Later loads
 * may overtake rdtscp, so a fence follows it, here and below. */
static inline uint64_t epoch_enter(struct epoch* epoch) {
  atomic_store(&epoch->since, 1);
  const uint64_t now = stamp_now();
  atomic_store(&epoch->since, now);
  return now;
}

static inline void epoch_leave(struct epoch* epoch) { POST(epoch->since, 0); }

/* Returns a stamp, once every epoch up to it has ended. The epochs of the threads' slots lie
 * `stride` bytes apart. The caller must be in none. */
static inline uint64_t epochs_wait(struct epoch* first, size_t stride) {
  atomic_thread_fence(memory_order_seq_cst);
  const uint64_t now = stamp_now();
  atomic_thread_fence(memory_order_seq_cst);
  unsigned turns = 0;
  for (unsigned slot = 0; slot < PEEK(rt_slots_used); slot++) {
    struct epoch* epoch = (struct epoch*)((char*)first + slot * stride);
    for (uint64_t since; (since = PEEK(epoch->since)) && since <= now;) relax(&turns);
  }
  return now;
}

/* Only a program that includes snapshots.h has it. */
extern bool rt_takes_snapshots __attribute__((weak));
static inline bool takes_snapshots(void) { return &rt_takes_snapshots && rt_takes_snapshots; }

/* The snapshot of the open transaction, for a call that needs one. */
static inline uint64_t require_snapshot(struct epoch* epoch, const char* call) {
  const uint64_t snapshot = PEEK(epoch->since);
  if (UNLIKELY(!snapshot))
    host_die("%s was called outside a transaction, or with rt_takes_snapshots cleared", call);
  return snapshot;
}

#endif
