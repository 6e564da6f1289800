/* SpecPMT's software form, after Ye et al., "SpecPMT: Speculative Logging for Resolving Crash
 * Consistency Overhead of Persistent Memory" (ASPLOS 2023).
 *
 * Data is written in place and never flushed. A commit logs the new bytes, with one fence. That
 * record is also the undo record of whichever transaction writes them next, so it stays until a
 * newer one covers it. Bytes without a record are zero. */
#ifndef RUNTIMES_SPECPMT_H
#define RUNTIMES_SPECPMT_H

#include "common/entries.h"
#include "common/heap.h"
#include "common/index.h"
#include "common/ring.h"
#include "common/worker.h"

struct specpmt_anchor {
  uint64_t tail, limit;
  uint64_t kept; /* The size of the log after its last reclamation. */
};

struct specpmt_thread {
  _Alignas(LINE) atomic_bool logging;
  bool open;
  VECTOR(uint64_t) ranges;
  struct index seen;
  struct cursor cursor;
  struct draft draft;
};

extern struct specpmt {
  char* data;
  struct specpmt_anchor* anchor;
  struct specpmt_thread* threads;
  uint64_t reclaim_bytes;
  _Atomic uint64_t reclaim_at; /* A position. */
  atomic_bool held;            /* No commit may start to log. */
  struct {
    bool drop_flush, drop_fence, drop_reclaim_fence;
  } faults;
  struct {
    host_stat log_bytes, reclamations, kept_bytes, dropped_bytes, stalls, replayed;
  } stats;
  struct ring log;
  struct worker reclaimer;
  pthread_mutex_t reclaiming;
  struct draft kept; /* The reclaimer's. */
} specpmt;

/* Commits leave this much of the log to reclamation. */
static inline uint64_t specpmt_headroom(void) { return specpmt.log.capacity / 2; }

/* transaction.c */
extern const struct heap_keeper specpmt_keeper, specpmt_leaking_keeper;

/* log.c */
void specpmt_recover(void);
/* Rewrites the log without its stale entries, unless its tail has moved on from `tail`. */
void specpmt_reclaim(uint64_t tail);

#endif
