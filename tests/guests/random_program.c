/* random_program SEED THREADS SECTIONS [rerun]
 *
 * Seeded sections and plain stores of every shape, checked against a mirror in DRAM. SECTIONS is
 * the total over all threads. It starts from whatever the heap holds, so it can follow a crash;
 * give that run another seed, and its values differ from the first run's. */
#include <emmintrin.h>
#include <pthread.h>
#include <sched.h>
#include <ssp_isa.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include "alloc_require.h"

enum { LINE = 64, PAGE_LINES = 64, PAGES = 36, LINES = PAGES * PAGE_LINES };
enum { HOT_PAGES = 3, MOST_STORES = 96, MOST_THREADS = 256, LONGEST = 2 * LINE };
enum shape { WORD, BYTE, UNALIGNED, COPY, BARE_COPY, STREAM, SHAPES };

struct store {
  enum shape shape;
  size_t offset, size;
  uint64_t words[LONGEST / 8];
};

/* Chosen before the section begins, so that a rerun makes the same stores. */
struct plan {
  struct store stores[MOST_STORES];
  unsigned count;
  uint64_t lines[PAGES];
};

struct worker {
  _Alignas(LINE) pthread_t thread;
  uint64_t random, next_value, sections;
};

typedef uint64_t unaligned_word __attribute__((aligned(1), may_alias));

static char* heap;
static bool reruns;
static _Alignas(LINE) char mirror[LINES * LINE];
static atomic_bool locks[LINES];

static uint64_t mix(uint64_t value) {
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return value ^ value >> 31;
}

static unsigned below(struct worker* self, unsigned bound) {
  return mix(self->random += 0x9e3779b97f4a7c15) % bound;
}

static bool one_in(struct worker* self, unsigned odds) { return below(self, odds) == 0; }

/* Threads meet on the hot pages, and the others keep the TLB turning over. */
static unsigned pick_page(struct worker* self) {
  return below(self, one_in(self, 3) ? HOT_PAGES : PAGES);
}

static void add_store(struct worker* self, struct plan* plan, size_t line) {
  struct store* store = &plan->stores[plan->count++];
  store->shape = one_in(self, 2) ? WORD : below(self, SHAPES);
  const bool copy = store->shape == COPY || store->shape == BARE_COPY;
  store->size = copy ? 1 + below(self, LONGEST) : store->shape == BYTE ? 1 : 8;
  store->offset = line * LINE + below(self, LINE);
  if (store->shape == WORD || store->shape == STREAM) store->offset &= ~(size_t)7;
  if (store->shape == UNALIGNED && one_in(self, 2)) store->offset |= LINE - 4;
  if (store->offset + store->size > sizeof mirror) store->offset = sizeof mirror - store->size;
  /* mix is a bijection, so no two words are equal. */
  for (size_t i = 0; i * 8 < store->size; i++) store->words[i] = mix(self->next_value++);
  for (size_t at = store->offset / LINE; at * LINE < store->offset + store->size; at++)
    plan->lines[at / PAGE_LINES] |= 1ULL << at % PAGE_LINES;
}

static void make_plan(struct worker* self, struct plan* plan) {
  plan->count = 0;
  memset(plan->lines, 0, sizeof plan->lines);
  size_t page = pick_page(self);
  if (one_in(self, 12)) { /* Over half of a page, so that its shadow frame wins. */
    const unsigned first = below(self, PAGE_LINES), count = 36 + below(self, 29);
    for (unsigned i = 0; i < count; i++)
      add_store(self, plan, page * PAGE_LINES + (first + i) % PAGE_LINES);
    return;
  }
  const unsigned count = 1 + below(self, one_in(self, 6) ? 40 : 6);
  for (unsigned i = 0; i < count; i++) {
    if (one_in(self, 2)) page = pick_page(self);
    /* The first few offsets recur in every page, which exposes a reused shadow's stale lines. */
    add_store(self, plan, page * PAGE_LINES + below(self, one_in(self, 2) ? 4 : PAGE_LINES));
  }
}

static void for_each_line(const struct plan* plan, void (*visit)(size_t line)) {
  for (size_t page = 0; page < PAGES; page++)
    for (uint64_t bits = plan->lines[page]; bits; bits &= bits - 1)
      visit(page * PAGE_LINES + __builtin_ctzll(bits));
}

static void lock(size_t line) {
  while (atomic_exchange(&locks[line], true)) sched_yield();
}

static void unlock(size_t line) { atomic_store(&locks[line], false); }

static void check(size_t line) {
  REQUIRE(memcmp(heap + line * LINE, mirror + line * LINE, LINE) == 0);
}

static void store_plainly(const struct store* store) {
  char* to = heap + store->offset;
  if (store->shape == STREAM)
    _mm_stream_si64((long long*)to, (long long)store->words[0]);
  else if (store->size == 8)
    *(volatile unaligned_word*)to = store->words[0];
  else
    memcpy(to, store->words, store->size);
}

static void store_atomically(const struct store* store) {
  char* to = heap + store->offset;
  switch (store->shape) {
    case WORD:
    case UNALIGNED:
      ATOMIC_STORE((unaligned_word*)to, store->words[0]);
      break;
    case BYTE:
      ATOMIC_STORE(to, (char)store->words[0]);
      break;
    case COPY:
      pm_memcpy(to, store->words, store->size);
      break;
    default: /* A bare store is safe in a rerun once its lines are in the log. */
      for (char* at = to; reruns && at < to + store->size; at += LINE - (uintptr_t)at % LINE)
        ATOMIC_STORE((volatile char*)at, *at);
      store_plainly(store);
  }
  REQUIRE(memcmp(to, store->words, store->size) == 0);
}

static void remember(const struct store* store) {
  memcpy(mirror + store->offset, store->words, store->size);
}

/* Other bytes in the place of one of the plan's stores, outside any section. */
static void plain_store(struct worker* self, const struct plan* plan) {
  struct store store = plan->stores[below(self, plan->count)];
  for (size_t i = 0; i * 8 < store.size; i++) store.words[i] = mix(self->next_value++);
  store_plainly(&store);
  remember(&store);
  if (one_in(self, 2)) pm_persist(heap + store.offset, store.size);
}

static __attribute__((noinline)) void run_section(const struct plan* plan, unsigned nested_at,
                                                  unsigned abort_at) {
  ATOMIC_BEGIN();
  for (unsigned i = 0; i < plan->count; i++) {
    if (i == nested_at) ATOMIC_BEGIN();
    store_atomically(&plan->stores[i]);
    if (i == abort_at) {
      ATOMIC_ABORT();
      return;
    }
    if (i == nested_at) ATOMIC_END();
  }
  ATOMIC_END();
}

static void* work(void* argument) {
  struct worker* self = argument;
  struct plan plan;
  for (uint64_t section = 0; section < self->sections; section++) {
    make_plan(self, &plan);
    for_each_line(&plan, lock);
    /* Not always, or no store would ever miss the caches. */
    if (one_in(self, 3)) for_each_line(&plan, check);
    while (one_in(self, 3)) plain_store(self, &plan);

    const unsigned abort_at = one_in(self, 6) ? below(self, plan.count) : plan.count;
    run_section(&plan, below(self, 4 * plan.count), abort_at);
    for (unsigned i = 0; abort_at == plan.count && i < plan.count; i++) remember(&plan.stores[i]);

    if (one_in(self, 6)) plain_store(self, &plan);
    if (one_in(self, 2)) for_each_line(&plan, check);
    for_each_line(&plan, unlock);

    /* Racy: only the simulator's checking mode knows what these should read. */
    for (unsigned loads = below(self, 6); loads > 0; loads--) {
      const size_t line = pick_page(self) * PAGE_LINES + below(self, one_in(self, 2) ? 4 : 63);
      (void)*(volatile unaligned_word*)(heap + line * LINE + below(self, LINE));
    }
  }
  return NULL;
}

int main(int argc, char** argv) {
  REQUIRE(argc == 4 || argc == 5);
  reruns = argc == 5;
  if (reruns) ask_for_reruns();
  const uint64_t seed = strtoull(argv[1], NULL, 0), threads = strtoull(argv[2], NULL, 0);
  const uint64_t sections = strtoull(argv[3], NULL, 0);
  REQUIRE(threads >= 1 && threads <= MOST_THREADS);

  heap = pm_root(sizeof mirror);
  REQUIRE(heap);
  memcpy(mirror, heap, sizeof mirror);

  static struct worker workers[MOST_THREADS];
  for (uint64_t i = 0; i < threads; i++) {
    workers[i].next_value = seed << 40 | i << 32 | 1;
    workers[i].random = mix(~workers[i].next_value);
    workers[i].sections = (sections + i) / threads;
  }
  for (uint64_t i = 1; i < threads; i++)
    REQUIRE(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0);
  work(&workers[0]);
  for (uint64_t i = 1; i < threads; i++) REQUIRE(pthread_join(workers[i].thread, NULL) == 0);

  REQUIRE(memcmp(heap, mirror, sizeof mirror) == 0);
  puts("the heap matches its mirror");
  return 0;
}
