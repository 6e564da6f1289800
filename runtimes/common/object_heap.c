/* runtime.h over one persistent memory object, for gpmo and lpmo.
 *
 * Transactions write in place. A psync takes all that has been written, so it waits for a moment at
 * which none is open, and then serves every one that has committed. */
#include "common/object_heap.h"

#include <inttypes.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/heap.h"
#include "runtime.h"

#define NAME "heap"
#define TURNS_BEFORE_SLEEP 2048

struct presence {
  _Alignas(LINE) atomic_bool inside;
};

static struct pool {
  char key[24];
  uint64_t psync_every, reattach_every;
  struct presence* threads;
  _Alignas(LINE) atomic_uint closed; /* To new transactions, by the thread that syncs. */
  atomic_uint sleepers;              /* Threads that wait for it in the kernel. */
  _Atomic uint64_t synced;           /* Commits that are durable. */
  uint64_t psyncs;
  _Alignas(LINE) _Atomic uint64_t commits;
} pool;

static char* const base = (char*)HEAP_BASE;

const char* rt_key(void) { return pool.key; }

static void require(bool done, const char* call) {
  if (!done) host_die("%s of the pool's object failed: %s", call, strerror(errno));
}

static bool mark_block(uint64_t block, uint64_t state, bool in_use) {
  (void)block;
  require_transaction(PEEK(pool.threads[thread_slot()].inside), in_use ? "rt_alloc" : "rt_free");
  const bool was = base[state];
  base[state] = (char)in_use;
  return was;
}

static void recall_blocks(const struct heap_run* run, uint8_t* in_use) {
  copy_bytes(in_use, base + run->states, run->blocks);
}

/* The object holds the heap, and then the records of its slabs. */
static uint64_t object_size(uint64_t heap_size) {
  return heap_size + round_up(heap_records_size(heap_size), PAGE);
}

void rt_open(void) {
  static const struct heap_keeper keeper = {NULL, mark_block, recall_blocks};
  pool = (struct pool){.psync_every = host_parameter("pmo.psync_every"),
                       .reattach_every = host_parameter("pmo.reattach_every"),
                       .threads = rt_memory(MOST_THREADS * sizeof *pool.threads)};
  snprintf(pool.key, sizeof pool.key, "%" PRIu64, host_parameter("pmo.key"));
  if (pmo_call(PMO_CREATE, (uintptr_t)NAME, (uintptr_t)pool.key, PMO_READ | PMO_WRITE,
               object_size(heap_size_wanted()), HEAP_BASE)) {
    if (errno == ENOSPC) host_refuse_pool();
    require(errno == EEXIST, "pcreate");
  }
  const void* object = attach(NAME, PMO_READ | PMO_WRITE, pool.key);
  if (!object && errno == EKEYREJECTED)
    host_refuse("the image's object does not open with pmo.key=%s: give the key that made it",
                pool.key);
  require(object, "attach");
  if (object != base) host_refuse("the image's object " NAME " is not a pool: use a new image");

  const uint64_t size = psize(object);
  uint64_t heap_size = size / SLAB * SLAB;
  while (heap_size && object_size(heap_size) > size) heap_size -= SLAB;
  rt_heap_open(base + heap_size, heap_size, &keeper);
  rt_heap_find_free_blocks();
}

/* A psync of many pages takes milliseconds, which is too long to spin for. */
static void await_open(void) {
  for (unsigned turns = 0; turns < TURNS_BEFORE_SLEEP; relax(&turns))
    if (!PEEK(pool.closed)) return;
  pool.sleepers++;
  while (pool.closed) syscall(SYS_futex, &pool.closed, FUTEX_WAIT_PRIVATE, true, NULL);
  pool.sleepers--;
}

static void reopen(void) {
  pool.closed = false;
  if (pool.sleepers) syscall(SYS_futex, &pool.closed, FUTEX_WAKE_PRIVATE, INT_MAX);
}

/* Returns false if another thread is at it. */
static bool try_sync(bool reattach) {
  if (PEEK(pool.closed) || atomic_exchange(&pool.closed, true)) return false;
  unsigned turns = 0;
  for (unsigned slot = 0; slot < rt_slots_used; slot++)
    while (PEEK(pool.threads[slot].inside)) relax(&turns);
  require(!psync_uncounted(base), "psync");
  POST(pool.synced, PEEK(pool.commits));
  if (reattach || (pool.reattach_every && ++pool.psyncs % pool.reattach_every == 0))
    require(!pmo_call(PMO_REATTACH, HEAP_BASE, 0, 0, 0, 0), "detach");
  reopen();
  return true;
}

/* So a run starts from an object at rest, whether set-up has built it or found it. */
void rt_start(void) {
  while (!try_sync(true)) await_open();
  pool.commits = pool.synced = pool.psyncs = 0;
}

void rt_close(void) {
  require(!psync_uncounted(base), "psync");
  require(!detach(base), "detach");
  rt_release_memory();
}

void rt_begin(void) {
  atomic_bool* inside = &pool.threads[thread_slot()].inside;
  require_no_transaction(PEEK(*inside));
  for (;;) {
    atomic_store(inside, true);
    if (!atomic_load(&pool.closed)) return;
    POST(*inside, false);
    await_open();
  }
}

void rt_commit(void) {
  atomic_bool* inside = &pool.threads[thread_slot()].inside;
  require_transaction(PEEK(*inside), "rt_commit");
  const uint64_t number = ++pool.commits;
  POST(*inside, false);
  rt_heap_committed();
  if (number % pool.psync_every != 0) return;
  while (PEEK(pool.synced) < number && !try_sync(false)) await_open();
}

void rt_read(void* to, const void* logical, size_t size) {
  copy_bytes(to, base + heap_offset(logical, size), size);
}

void rt_write(void* logical, const void* from, size_t size) {
  require_transaction(PEEK(pool.threads[thread_slot()].inside), "rt_write");
  copy_bytes(base + heap_offset(logical, size), from, size);
}
