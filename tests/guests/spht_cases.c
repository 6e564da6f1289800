/* Programs that take no locks, for a runtime that isolates. The first argument names one. */
#include <pthread.h>
#include <runtime.h>
#include <setjmp.h>
#include <signal.h>
#include <ssp_isa.h>
#include <stdint.h>
#include <string.h>

#include "runtime_require.h"

#define PAGE 4096
#define PAGES 64
#define MOST_THREADS 16
#define DELAY_STEP 40

static char* root;
static long rounds;

/* At the end of the page, which a copy reaches last. */
static long* counter(long page) { return (long*)(root + (page + 1) * PAGE) - 1; }

static long value_of(const long* logical) {
  long value;
  rt_read(&value, logical, sizeof value);
  return value;
}

static void add_one(long* logical) {
  const long value = value_of(logical) + 1;
  rt_write(logical, &value, sizeof value);
}

static void* count(void* logical) {
  for (long i = 0; i < rounds; i++) {
    rt_begin();
    add_one(logical);
    rt_commit();
  }
  return NULL;
}

/* Each thread adds to a counter: the same one, or with a stride, its own. */
static void race(long threads, long stride) {
  pthread_t others[MOST_THREADS];
  REQUIRE(threads <= MOST_THREADS);
  for (long i = 1; i < threads; i++)
    REQUIRE(!pthread_create(&others[i], NULL, count, counter(i * stride)));
  count(counter(0));
  for (long i = 1; i < threads; i++) pthread_join(others[i], NULL);
  REQUIRE(value_of(counter(0)) == (stride ? 1 : threads) * rounds);
}

/* A transaction for each page in turn, so that a small working copy drops each before its next. */
static void tour(long pages) {
  for (long i = 0; i < rounds * pages; i++) {
    rt_begin();
    add_one(counter(i % pages));
    rt_commit();
  }
  for (long page = 0; page < pages; page++) REQUIRE(value_of(counter(page)) == rounds);
}

/* The counters share a set of L1D. */
static void span(long pages) {
  for (long i = 0; i < rounds; i++) {
    rt_begin();
    for (long page = 0; page < pages; page++) add_one(counter(page));
    rt_commit();
  }
  REQUIRE(value_of(counter(pages - 1)) == rounds);
}

static _Atomic long led, followed;

/* Reads each page a little later after the other thread than the last. */
static void* follow(void* pages) {
  for (long i = 0; i < rounds * (long)pages; i++) {
    while (led <= i) __builtin_ia32_pause();
    for (volatile long delay = 0; delay < i * DELAY_STEP; delay++) continue;
    REQUIRE(value_of(counter(i % (long)pages)) == rounds);
    followed++;
  }
  return NULL;
}

/* Two threads read outside transactions, so one comes to a page as the other brings it in. */
static void peek(long pages) {
  tour(pages);
  pthread_t other;
  REQUIRE(!pthread_create(&other, NULL, follow, (void*)pages));
  for (long i = 0; i < rounds * pages; i++) {
    led++;
    REQUIRE(value_of(counter(i % pages)) == rounds);
    while (followed <= i) __builtin_ia32_pause();
  }
  pthread_join(other, NULL);
}

/* Reads each page, and then the last few again. */
static void revisit(long pages) {
  for (long page = 0; page < pages; page++) value_of(counter(page));
  for (long page = 0; page < rounds; page++) value_of(counter(pages - 1 - page));
}

static sigjmp_buf escape;

static void on_stray(int signal) { siglongjmp(escape, signal); }

static void survive(long pages) {
  if (!sigsetjmp(escape, 1)) *(volatile char*)pages = 1;
  static int tours; /* A page-in that reached on_stray would come back here. */
  REQUIRE(tours++ == 0);
  tour(pages);
}

/* NAME COUNT ROUNDS */
int main(int argc, char** argv) {
  REQUIRE(argc == 4);
  const long number = atol(argv[2]);
  rounds = atol(argv[3]);
  if (!strcmp(argv[1], "survive")) signal(SIGSEGV, on_stray);
  SETUP_BEGIN();
  rt_open();
  root = rt_root((size_t)(number > PAGES ? number : PAGES) * PAGE);
  rt_start();
  ROI_BEGIN();
  if (!strcmp(argv[1], "shared")) race(number, 0);
  if (!strcmp(argv[1], "apart")) race(number, 1);
  if (!strcmp(argv[1], "tour")) tour(number);
  if (!strcmp(argv[1], "peek")) peek(number);
  if (!strcmp(argv[1], "revisit")) revisit(number);
  if (!strcmp(argv[1], "span")) span(number);
  if (!strcmp(argv[1], "stray")) *(volatile char*)number = 1;
  if (!strcmp(argv[1], "survive")) survive(number);
  ROI_END();
  rt_close();
  puts("ok");
  return 0;
}
