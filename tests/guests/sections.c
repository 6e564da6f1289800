/* sections NAME [THREADS]: one case of aborting, overflowing or sharing lines, which checks itself.
 */
#include <pthread.h>
#include <ssp_isa.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <x86intrin.h>

#include "alloc_require.h"

enum { PAGE_WORDS = 512, LINE_WORDS = 8, PAGES = 1000, MOST_THREADS = 8, HOLD_CYCLES = 50000 };

static volatile long* heap;
static long threads = 1;
static bool reruns;

static void in_parallel(void* (*work)(void*)) {
  pthread_t others[MOST_THREADS];
  for (long i = 1; i < threads; i++) REQUIRE(pthread_create(&others[i], NULL, work, (void*)i) == 0);
  work(NULL);
  for (long i = 1; i < threads; i++) REQUIRE(pthread_join(others[i], NULL) == 0);
}

static void aborts(void) {
  ATOMIC_STORE(&heap[0], 1);
  heap[1] = 2; /* Still dirty in the cache when the section takes its line. */
  heap[PAGE_WORDS] = 3;
  pm_persist((const void*)&heap[PAGE_WORDS], sizeof *heap);
  ATOMIC_BEGIN();
  ATOMIC_BEGIN();
  heap[0] = heap[2] = heap[PAGE_WORDS] = -1;
  ATOMIC_END();
  /* On a small machine these push the stores out of the caches, and their pages out of the TLB. */
  for (long i = 0; i < 600; i++) (void)heap[2 * PAGE_WORDS + i * LINE_WORDS];
  REQUIRE(heap[0] == -1 && heap[1] == 2);
  ATOMIC_ABORT();
  REQUIRE(heap[0] == 1 && heap[1] == 2 && heap[2] == 0 && heap[PAGE_WORDS] == 3);
  ATOMIC_STORE(&heap[2], 4);
  REQUIRE(heap[0] == 1 && heap[1] == 2 && heap[2] == 4);
}

/* Increments show a rerun that starts from anything but the old values. */
static void add_to_pages(volatile long* first, long pages, bool commit) {
  volatile int runs = 0;
  ATOMIC_BEGIN();
  runs++;
  for (long i = 0; i < pages; i++) ATOMIC_STORE(first + i * PAGE_WORDS, first[i * PAGE_WORDS] + i);
  REQUIRE(reruns || runs == 1);
  if (commit || (reruns && runs == 1)) /* With reruns, it is the rerun that aborts. */
    ATOMIC_END();
  else
    ATOMIC_ABORT();
}

/* Every thread has its own line of the same pages. */
static void* overflow(void* number) {
  volatile long* first = heap + (long)number * LINE_WORDS;
  const long pages = PAGES / threads;
  first[0] = 7;
  add_to_pages(first, pages, true);
  add_to_pages(first, pages, false);
  add_to_pages(first, 2, true);
  REQUIRE(first[0] == 7 && first[PAGE_WORDS] == 2);
  for (long i = 2; i < pages; i++) REQUIRE(first[i * PAGE_WORDS] == i);
  return NULL;
}
static void overflows(void) { in_parallel(overflow); }
static void overflows_and_reruns(void) {
  reruns = true;
  ask_for_reruns();
  in_parallel(overflow);
}

/* A released binary's BEGIN asks for nothing, and its END expects to hear of the overflow. */
static void as_released(void) {
  ssp_ring(SSP_BELL_BEGIN, 0);
  for (long i = 0; i < PAGES; i++) heap[i * PAGE_WORDS] = 1;
  ssp_ring(SSP_BELL_END, 0);
  REQUIRE(*ssp_bell(SSP_BELL_STATUS) == SSP_STATUS_OVERFLOW && heap[0] == 0);
}

struct calls {
  long begins, logs, commits, aborts;
};
static void on_begin(void* calls) { ((struct calls*)calls)->begins++; }
static void on_commit(void* calls) { ((struct calls*)calls)->commits++; }
static void on_abort(void* calls) { ((struct calls*)calls)->aborts++; }
static void on_log(void* calls, void* line) {
  REQUIRE(line == heap + ((struct calls*)calls)->logs++ * PAGE_WORDS && *(long*)line == 0);
}

static void own_handler(void) {
  static struct calls calls;
  static const struct ssp_fallback_handler mine = {on_begin, on_log, on_commit, on_abort, &calls};
  REQUIRE(ssp_set_fallback_handler(&mine) == &ssp_undo_log);
  reruns = true;
  add_to_pages(heap, 100, true);
  REQUIRE(calls.begins == 1 && calls.logs == 100 && calls.commits == 1 && calls.aborts == 0);
  REQUIRE(heap[99L * PAGE_WORDS] == 99);
}

static atomic_bool owned, closing;
static bool owner_aborts, rival_has_section;

static void* contend(void* rival) {
  if (rival) {
    while (!owned) _mm_pause();
    REQUIRE(heap[1] == 0 && !closing); /* A load does not wait. */
    if (rival_has_section) ATOMIC_BEGIN();
    heap[1] += 2;
    _mm_mfence();
    REQUIRE(closing);
    if (rival_has_section) ATOMIC_END();
    return NULL;
  }
  ATOMIC_BEGIN();
  heap[0] = 1;
  owned = true;
  for (const uint64_t start = __rdtsc(); __rdtsc() - start < HOLD_CYCLES;) _mm_pause();
  closing = true;
  if (owner_aborts)
    ATOMIC_ABORT();
  else
    ATOMIC_END();
  return NULL;
}

static void shares(void) {
  threads = 2;
  for (int variant = 0; variant < 4; variant++) {
    owner_aborts = variant & 1;
    rival_has_section = variant & 2;
    owned = closing = false;
    in_parallel(contend);
    REQUIRE(heap[0] == !owner_aborts && heap[1] == 2);
    heap += LINE_WORDS;
  }
}

/* Unlocked, these would lose updates; made twice after a stall, they would gain some. */
static void* increment(void* number) {
  for (long i = 0; i < 200; i++) {
    ATOMIC_BEGIN();
    __atomic_fetch_add(&heap[0], 1, __ATOMIC_SEQ_CST);
    heap[1 + (long)number % 2] += 1;
    ATOMIC_END();
    __atomic_fetch_add(&heap[3], 1, __ATOMIC_SEQ_CST);
    /* Across two lines, and across two pages. */
    __asm__ __volatile__("lock addq %1, 60(%0); lock addq %1, 4092(%0)"
                         :
                         : "r"(heap), "r"(0x100000001)
                         : "cc", "memory");
    for (long seen = heap[4]; !__atomic_compare_exchange_n(&heap[4], &seen, seen + 1, false,
                                                           __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);) {
    }
  }
  return NULL;
}

static void stalls(void) {
  in_parallel(increment);
  const long total = 200 * threads;
  REQUIRE(heap[0] == total && heap[1] + heap[2] == total && heap[3] == total && heap[4] == total);
  REQUIRE(heap[LINE_WORDS - 1] >> 32 == total && heap[LINE_WORDS] == total);
  REQUIRE(heap[PAGE_WORDS - 1] >> 32 == total && heap[PAGE_WORDS] == total);
}

int main(int argc, char** argv) {
  REQUIRE(argc == 2 || argc == 3);
  if (argc == 3) threads = atol(argv[2]);
  REQUIRE(threads >= 1 && threads <= MOST_THREADS);
  heap = pm_root(sizeof *heap * PAGES * PAGE_WORDS);
  ROI_BEGIN();
  if (strcmp(argv[1], "aborts") == 0) aborts();
  if (strcmp(argv[1], "overflows") == 0) overflows();
  if (strcmp(argv[1], "reruns") == 0) overflows_and_reruns();
  if (strcmp(argv[1], "as_released") == 0) as_released();
  if (strcmp(argv[1], "own_handler") == 0) own_handler();
  if (strcmp(argv[1], "shares") == 0) shares();
  if (strcmp(argv[1], "stalls") == 0) stalls();
  ROI_END();
  return 0;
}
