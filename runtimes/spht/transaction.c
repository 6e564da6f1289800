/* Runs a transaction in hardware, or else under the single global lock. */
#include <immintrin.h>

#include "runtime.h"
#include "spht.h"

#define USES_RTM __attribute__((target("rtm")))
#define FIRST_DRAFT_WORDS 2048
/* A draft's first words are its length and its stamp. */
#define EMPTY_DRAFT 2

enum { LOCK_IS_HELD = 1, NEEDS_LOCK };

__thread bool spht_locked;
static __thread bool in_hardware;

/* Every wait here only reads, which costs the host nothing. */
static void await_unlocked(void) {
  while (PEEK(spht.lock)) _mm_pause();
}

void spht_lock(void) {
  do await_unlocked();
  while (atomic_exchange(&spht.lock, true));
  spht_locked = true;
}

void spht_unlock(void) {
  spht_locked = false;
  atomic_store(&spht.lock, false);
}

static uint64_t next_stamp(unsigned slot) { return stamp_now() << SLOT_BITS | slot; }

/* Whoever commits from now on waits to learn this thread's stamp. */
static void announce(unsigned slot) {
  atomic_store(&spht.threads[slot].unlogged, next_stamp(slot));
}

static uint64_t attempts_after(unsigned status, uint64_t left) {
  if (status & _XABORT_EXPLICIT && _XABORT_CODE(status) == LOCK_IS_HELD)
    return left - spht.retries_any;
  const unsigned retried = _XABORT_CONFLICT | (spht.retries_any ? _XABORT_CAPACITY : 0);
  return status & retried ? left - 1 : 0;
}

/* Returns inside a hardware transaction, or false. */
static USES_RTM bool begin_in_hardware(unsigned slot) {
  for (uint64_t left = spht.attempts; left > 0;) {
    await_unlocked();
    announce(slot);
    const unsigned status = _xbegin();
    if (status == _XBEGIN_STARTED) {
      if (PEEK(spht.lock)) _xabort(LOCK_IS_HELD);
      return true;
    }
    POST(spht.threads[slot].unlogged, NO_STAMP);
    host_tx_aborted();
    host_tx_begun();
    left = attempts_after(status, left);
  }
  return false;
}

void rt_begin(void) {
  const unsigned slot = thread_slot();
  if (UNLIKELY(slot >= spht.log_count))
    host_refuse(
        "more threads make transactions than the pool has logs: raise spht.logs, on a new pool");
  struct spht_thread* own = &spht.threads[slot];
  require_no_transaction(own->open);
  own->open = true;
  RESERVE(own->draft.words, FIRST_DRAFT_WORDS);
  own->draft.words.count = EMPTY_DRAFT;
  in_hardware = true; /* Beforehand, to keep its line out of what the transaction writes. */
  if (begin_in_hardware(slot)) return;
  in_hardware = false;
  spht_lock();
}

void rt_read(void* to, const void* logical, size_t size) {
  const uint64_t offset = heap_offset(logical, size);
  if (UNLIKELY(!in_hardware)) {
    if (!spht_locked) {
      spht_read_unisolated(to, offset, size);
      return;
    }
    spht_pages_used(offset, size);
  }
  copy_bytes(to, logical, size);
}

static void write_and_draft(uint64_t offset, const char* from, size_t size, const char* call) {
  struct spht_thread* own = &spht.threads[thread_slot()];
  require_transaction(own->open, call);
  if (UNLIKELY(spht_locked)) spht_pages_pin(offset, size);
  copy_bytes((char*)HEAP_BASE + offset, from, size);
  for (size_t done = 0; done < size; done += LONGEST_RANGE)
    draft_entry(&own->draft, range_of(offset + done, least(size - done, LONGEST_RANGE)),
                from + done);
}

void rt_write(void* logical, const void* from, size_t size) {
  write_and_draft(heap_offset(logical, size), from, size, "rt_write");
}

USES_RTM void rt_commit(void) {
  const unsigned slot = thread_slot();
  struct spht_thread* own = &spht.threads[slot];
  require_transaction(own->open, "rt_commit");
  const bool locked = spht_locked, updates = own->draft.words.count > EMPTY_DRAFT;
  if (locked) announce(slot);
  const uint64_t stamp = next_stamp(slot);
  if (updates) {
    own->draft.words.at[1] = stamp;
    if (spht_stamps_pages() && !spht.faults.late_timestamp)
      spht_stamp_pages(own, (struct record){own->draft.words.at + 1, own->draft.words.count - 1});
  }
  if (locked) {
    spht_pages_unpin();
    spht_unlock();
  } else {
    _xend();
    in_hardware = false;
  }

  host_count(locked ? spht.stats.lock_commits : spht.stats.hardware_commits, 1);
  if (updates) {
    spht_commit_update(slot, stamp);
    rt_heap_committed();
  } else {
    spht_commit_reader(slot, stamp);
  }
  own->open = false;
}

bool spht_mark_block(uint64_t block, uint64_t state, bool in_use) {
  (void)block;
  const bool was = *(const char*)(HEAP_BASE + state);
  write_and_draft(state, (const char*)&in_use, 1, in_use ? "rt_alloc" : "rt_free");
  return was;
}

USES_RTM void spht_leave_hardware(void) {
  if (_xtest()) _xabort(NEEDS_LOCK);
}
