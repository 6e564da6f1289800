/* SpecPMT's software form, after Ye et al., "SpecPMT: Speculative Logging for Resolving Crash
 * Consistency Overhead of Persistent Memory" (ASPLOS 2023).
 *
 * Data is written in place and never flushed. A commit logs the new bytes, with one fence. That
 * record is also the undo record of whichever transaction writes them next, so it stays until a
 * newer one covers it. Bytes without a record are zero. */
#ifndef RUNTIMES_SPECPMT_H
#define RUNTIMES_SPECPMT_H

#include "common/entries.h"
#include "common/epoch.h"
#include "common/heap.h"
#include "common/index.h"
#include "common/ring.h"
#include "common/worker.h"

struct specpmt_anchor {
  uint64_t tail, limit;
};

struct specpmt_thread {
  struct epoch logging;
  bool open;
  VECTOR(uint64_t) ranges;
  struct index seen;
  struct cursor cursor;
  struct draft draft, kept;            /* Its commit's record, and reclamation's. */
  uint64_t logged;                     /* Bytes that the debt does not have yet. */
  _Atomic uint64_t *spare, *spare_end; /* For the nodes that it adds to `newest`. */
};

extern struct specpmt {
  char* data;
  struct specpmt_anchor* anchor;
  struct specpmt_thread* threads;
  uint64_t reclaim_bytes;
  _Atomic uint64_t* newest; /* By line; see newest.c. */
  struct {
    bool drop_flush, drop_fence, drop_reclaim_fence;
  } faults;
  struct {
    host_stat log_bytes, reclamations, kept_bytes, dropped_bytes, stalls, replayed, appended,
        reclaimed;
  } stats;
  struct ring log;
  struct crew reclaimers;
  _Alignas(LINE) _Atomic int64_t debt; /* Bytes of records that reclamation is yet to read. */
  uint64_t lap_end;                    /* The log's head when the present pass over it began. */
} specpmt;

/* Commits leave this much of the log to reclamation. */
static inline uint64_t specpmt_headroom(void) { return specpmt.log.capacity / 2; }

static inline struct specpmt_thread* own_thread(void) { return &specpmt.threads[thread_slot()]; }

/* transaction.c */
extern const struct heap_keeper specpmt_keeper, specpmt_leaking_keeper;

/* newest.c */
/* Notes that a durable record has these bytes. */
void specpmt_cover(struct specpmt_thread* own, uint64_t range, uint64_t stamp);
/* A bit for each byte of the line that a record above the stamp has. */
uint64_t specpmt_covered(uint64_t line, uint64_t stamp);

/* recovery.c */
void specpmt_recover(void);

/* reclamation.c */
/* Frees the oldest chunk that no other thread is freeing. False if there is none. */
bool specpmt_reclaim_chunk(struct specpmt_thread* own);
/* A background thread's job. */
void specpmt_reclaim(unsigned jobs);
/* After a commit: starts whatever reclamation is due, and helps if that has fallen behind. */
void specpmt_control(struct specpmt_thread* own);

#endif
