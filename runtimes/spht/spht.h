/* SPHT, after Castro et al., "SPHT: Scalable Persistent Hardware Transactions" (FAST 2021), as
 * Libório et al. describe it and add paging to it.
 *
 * A transaction runs in hardware on a working copy in DRAM, and drafts a redo record as it goes.
 * It then appends the record to its thread's log, and is durable once the marker has reached its
 * stamp. The replayer applies the logs to the persistent heap, in order of stamp. */
#ifndef RUNTIMES_SPHT_H
#define RUNTIMES_SPHT_H

#include "common/entries.h"
#include "common/heap.h"
#include "common/worker.h"

/* A stamp is the clock above the thread's slot, so no two are equal. */
#define SLOT_BITS 8
#define NO_STAMP UINT64_MAX

/* In the order of the choices of spht.paging. */
enum paging { IMPHASH, OPENHASH, SWAP, NO_PAGING };

struct spht_anchor {
  _Alignas(LINE) uint64_t marker; /* Every transaction up to this stamp is in a log. */
  _Alignas(LINE) uint64_t epoch;  /* Salts the records, so one step empties every log. */
  uint64_t replayed;              /* Records up to this stamp are durable in the heap. */
  _Alignas(LINE) uint64_t tails[MOST_THREADS];
};

/* Other threads read the first two lines, which would abort a transaction that had written them. */
struct spht_thread {
  /* No later than the stamp of the transaction that it has yet to log, or NO_STAMP. */
  _Alignas(LINE) _Atomic uint64_t unlogged;
  _Atomic uint64_t logged; /* The stamp of its newest record. */
  _Atomic uint64_t head;   /* Positions count bytes, and do not wrap. */
  _Alignas(LINE) _Atomic uint64_t tail;
  _Alignas(LINE) bool open;
  struct draft draft;
  struct page_stamp *spare, *spare_end;
};

extern struct spht {
  char *data, *logs;
  struct spht_anchor* anchor;
  struct spht_thread* threads;
  uint64_t heap_size, log_count, log_size, epoch, attempts;
  enum paging paging;
  bool retries_any;
  struct {
    bool drop_flush, drop_fence, drop_replay_flush, late_timestamp;
  } faults;
  struct {
    host_stat hardware_commits, lock_commits, marker_writes, stalls;
  } stats;
  _Alignas(LINE) atomic_bool lock;         /* The single global one. */
  _Alignas(LINE) _Atomic uint64_t durable; /* The marker, once it is. */
  _Atomic uint64_t safe;                   /* What the marker may become. */
  atomic_bool marking;
} spht;

/* A record runs on past the end of its log rather than wrap, so each log has twice its size. */
static inline char* log_at(unsigned slot, uint64_t position) {
  return spht.logs + 2 * spht.log_size * slot + position % spht.log_size;
}
static inline uint64_t log_salt(uint64_t position) { return position ^ scatter(spht.epoch); }

/* transaction.c */
extern __thread bool spht_locked; /* Whether the calling thread has the global lock. */
void spht_lock(void);
void spht_unlock(void);
/* If the caller is in a hardware transaction, that starts again under the lock. */
void spht_leave_hardware(void);
bool spht_mark_block(uint64_t block, uint64_t state, bool in_use);

/* commit.c. Each returns once all that the transaction wrote or may have read is durable. */
void spht_commit_update(unsigned slot, uint64_t stamp);
void spht_commit_reader(unsigned slot, uint64_t stamp);

/* replayer.c */
void spht_recover(void);
void spht_replayer_start(void);
/* Replays what is left, and empties the logs. */
void spht_replayer_stop(void);
/* The marker has moved. */
void spht_replayer_nudge(void);
/* The stamp up to which the persistent heap has every transaction: the papers' MRRTT. */
uint64_t spht_replayed(void);
void spht_await_replay(uint64_t stamp);
void spht_await_tail(const struct spht_thread* thread, uint64_t position);

/* page_stamps.c: for each page, the stamp of the last transaction that wrote it, or a later one. */
static inline bool spht_stamps_pages(void) { return spht.paging <= OPENHASH; }
void spht_stamps_open(void);
/* `owner` lends the memory. One thread at a time may call it, or any in hardware transactions. */
void spht_stamp_pages(struct spht_thread* owner, struct record record);
uint64_t spht_page_stamp(uint64_t page);

/* paging.c. The working copy lies at the logical addresses. */
static inline void* page_address(uint64_t page) { return (void*)(HEAP_BASE + page * PAGE); }
void spht_paging_open(int pool, uint64_t data_offset);
/* The heap now ends with this run, which is all zeros if it is new. */
void spht_paging_grow(const struct heap_run* run, bool is_new);
void spht_paging_start(void);
void spht_paging_close(void);
/* The lock's holder tells what it reads, and pins what it is about to write until it commits. */
void spht_pages_used(uint64_t offset, size_t size);
void spht_pages_pin(uint64_t offset, size_t size);
void spht_pages_unpin(void);
/* For the holder of the pager's lock. A negative file gives zeros. */
void spht_map(uint64_t page, uint64_t count, int file, uint64_t offset);
void spht_map_from_heap(uint64_t page);
/* Ends the run, with errno's reason, unless a system call was done. */
void spht_require(bool done, const char* what);

/* swap.c */
void spht_swap_open(void);
void spht_swap_close(void);
/* Returns once the device has the page. */
void spht_swap_out(uint64_t page);
/* Returns false if the page has never been swapped out. */
bool spht_swap_in(uint64_t page);
/* A read outside any transaction, which the global lock does not keep from a page coming in. */
void spht_read_unisolated(void* to, uint64_t offset, size_t size);

#endif
