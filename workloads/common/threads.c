/* Runs the transactions on every thread, and bounds the measured region. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "access.h"
#include "replay.h"
#include "spin.h"

#define STACK_BYTES (256u << 10)
#define MOST_WORKERS 64

static void (*run_one)(uint64_t index);
static const char* warm_begin;
static uint64_t warm_lines;

/* It spins, so that no system call or wake-up delay falls in the measured region. */
static void barrier(void) {
  static struct {
    _Alignas(LINE) atomic_uint arrived;
    _Alignas(LINE) atomic_uint round;
  } state;
  const unsigned round = state.round;
  if (++state.arrived == options.threads) {
    state.arrived = 0;
    state.round = round + 1;
  }
  while (state.round == round) __builtin_ia32_pause();
}

/* Where a thread's share of `total` starts. Shares differ by at most one. */
static uint64_t share(uint64_t total, uint64_t thread) { return total * thread / options.threads; }

#ifdef SSPSIM_ISOLATED
static void (*run_untracked)(uint64_t index);

static void run_and_track(uint64_t index) {
  run_untracked(index);
  timestamps[index] = last_timestamp;
}

static void track_timestamps(void) {
  timestamps = volatile_array(options.warmup + options.tx, sizeof *timestamps);
  run_untracked = run_one;
  run_one = run_and_track;
}

/* How many of each thread's warm-up transactions run untimed, to fill a working copy cheaply. */
static uint64_t rehearsed(void) {
  return options.warmup / options.threads * options.rehearse / 100;
}

static void rehearse(void) {
  for (uint64_t step = 0; step < rehearsed(); step++)
    for (uint64_t thread = 0; thread < options.threads; thread++)
      run_one(share(options.warmup, thread) + step);
}
#else
static uint64_t rehearsed(void) { return 0; }
#endif

/* The warm-up or the measured region: how much of each thread's share has been taken. */
struct phase {
  struct {
    _Alignas(LINE) _Atomic uint64_t count;
  } taken[MOST_WORKERS];
};

/* Runs a thread's share of `total` transactions from `first`, less the `skipped` that begin it.
 * With --steal it goes on with the others' shares, so that all threads work to the phase's end.
 * Otherwise those that a lock favours finish early, and leave the rest less contention. */
static void run_share(struct phase* phase, uint64_t first, uint64_t total, uint64_t skipped,
                      uint64_t thread) {
  if (!options.steal) {
    const uint64_t end = first + share(total, thread + 1);
    for (uint64_t i = first + share(total, thread) + skipped; i < end; i++) run_one(i);
    return;
  }
  for (uint64_t turn = 0; turn < options.threads; turn++) {
    const uint64_t owner = (thread + turn) % options.threads;
    const uint64_t begin = first + share(total, owner) + skipped;
    const uint64_t end = first + share(total, owner + 1);
    for (uint64_t i; (i = begin + phase->taken[owner].count++) < end;) run_one(i);
  }
}

#ifdef SSPSIM_SOFTWARE
/* The root need not lie next to the blocks. It comes first, as in a hardware design's heap. */
static const char* root;
static uint64_t root_lines;

static void touch(uint64_t line) {
  const char* at = line < root_lines ? root + line * LINE : warm_begin + (line - root_lines) * LINE;
  (void)(READS_IN_PLACE ? *(const volatile char*)at : READ(*at));
}
#else
static void touch(uint64_t line) { (void)*(const volatile char*)(warm_begin + line * LINE); }
#endif

static void* work(void* argument) {
  static struct phase warm_up, region;
  const uint64_t thread = (uintptr_t)argument;
  const uint64_t end = share(warm_lines, thread + 1);
  for (uint64_t line = share(warm_lines, thread); line < end; line++) touch(line);
  run_share(&warm_up, 0, options.warmup, rehearsed(), thread);
  barrier();
  if (thread == 0) ROI_BEGIN();
  barrier();
  run_share(&region, options.warmup, options.tx, 0, thread);
  barrier();
  if (thread == 0) ROI_END();
  barrier(); /* Keeps the threads' exits out of the region. */
#ifdef SSPSIM_SOFTWARE
  pool_leave();
#endif
  return NULL;
}

void run_transactions(void (*transaction)(uint64_t index)) {
  run_one = transaction;
  warm_begin = built_heap_begin();
  uint64_t used = (uint64_t)(built_heap_end() - warm_begin);
#ifdef SSPSIM_SOFTWARE
  root = rt_root(rt_root_size());
  root_lines = rt_root_size() / LINE;
  used += root_lines * LINE;
#endif
  const uint64_t most = options.preload << 20;
  if (options.tx) warm_lines = (used < most ? used : most) / LINE;
  pthread_t* threads = volatile_array(options.threads, sizeof *threads);
#ifdef SSPSIM_ISOLATED
  if (options.check) track_timestamps();
  rehearse();
#endif
#ifdef SSPSIM_SOFTWARE
  rt_start(); /* Before SETUP_END, so that the runtime's start-up work is not timed. */
#endif
  SETUP_END();

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  for (uintptr_t thread = 1; thread < options.threads; thread++) {
    const int error = pthread_create(&threads[thread], &attributes, work, (void*)thread);
    if (error) fail("cannot start thread %u: %s", (unsigned)thread, strerror(error));
  }
  pthread_attr_destroy(&attributes);
  work(NULL);
  for (uint64_t thread = 1; thread < options.threads; thread++) pthread_join(threads[thread], NULL);
  free(threads);
}
