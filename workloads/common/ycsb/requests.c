#include "requests.h"

#include "../spin.h"
#include "isolation.h"
#include "ycsb.h"

struct request* requests;
uint64_t* stamps;

static bool from_newest;
static struct shared_lock locks[STRIPES];

static struct spin_lock insert_lock;
static struct {
  _Alignas(LINE) atomic_uint count; /* Records whose insertion is durable. */
} acknowledged;

void begin_serving(uint32_t records, bool latest) {
  acknowledged.count = records;
  from_newest = latest;
  if (by_snapshots() && options.check)
    stamps = volatile_array(options.warmup + options.tx, sizeof *stamps);
}

static unsigned lock_of(uint64_t key) { return stripe_of(bucket_of(key)); }

/* Visits the locks of a range of keys in rising order, also where the range wraps. */
static inline void each_lock(uint64_t first, uint64_t end, void (*visit)(struct shared_lock*)) {
  const unsigned low = lock_of(first), high = lock_of(end - 1);
  if (high < low)
    for (unsigned i = 0; i <= high; i++) visit(&locks[i]);
  const unsigned top = high < low ? lock_of(bucket_count - 1) : high;
  for (unsigned i = low; i <= top; i++) visit(&locks[i]);
}

/* A runtime that gave out old snapshots would agree with the replay, but not with this. */
static void note_stamp(const struct request* request) {
  static __thread uint64_t previous;
  if (!stamps) return;
  const uint64_t stamp = last_stamp();
  CHECK(stamp >= previous, "a transaction took effect before its thread's last");
  stamps[request - requests] = 2 * stamp + (request->kind >= SCAN);
  previous = stamp;
}

static void serve_reader(struct request* request) {
  const uint64_t first = request->key;
  uint64_t end = first + 1;
  if (request->kind == SCAN) {
    const uint64_t count = acknowledged.count;
    end = first + request->argument < count ? first + request->argument : count;
  }
  if (by_snapshots()) {
    request->seen = (uint16_t)table_read(first, end);
    note_stamp(request);
    return;
  }
  each_lock(first, end, shared_acquire);
  request->seen = (uint16_t)table_read(first, end);
  request->time = 2 * locks[lock_of(first)].clock;
  each_lock(first, end, shared_release);
}

static void serve_writer(struct request* request) {
  struct shared_lock* lock = &locks[lock_of(request->key)];
  if (!by_snapshots()) exclusive_acquire(lock);
  if (request->kind == INSERT)
    table_insert(request->key, request->key + 1ULL);
  else if (request->kind == UPDATE)
    table_update(request->key, request->argument);
  else
    request->seen = (uint16_t)table_modify(request->key, request->argument);
  if (by_snapshots()) {
    note_stamp(request);
    return;
  }
  request->time = 2 * lock->clock++ + 1;
  exclusive_release(lock);
}

void serve_request(uint64_t index) {
  struct request* request = &requests[index];
  if (request->kind == INSERT) {
    spin_acquire(&insert_lock);
    request->key = acknowledged.count;
    serve_writer(request);
    acknowledged.count++;
    spin_release(&insert_lock);
    return;
  }
  if (from_newest) request->key = acknowledged.count - 1 - request->key;
  if (request->kind >= SCAN)
    serve_reader(request);
  else
    serve_writer(request);
}
