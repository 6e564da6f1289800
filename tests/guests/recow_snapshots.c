/* Snapshot isolation: snapshots THREADS TRANSACTIONS runs transfers and audits that take no locks.
 * One thread also runs exact cases, which need the collectors to stay asleep. They hold for ReCoW's
 * pages, and for ArchTM's objects of 256 B. */
#include <pthread.h>
#include <recow/recow.h>
#include <runtime.h>
#include <stdint.h>

#include "runtime_require.h"

#define PAGE_WORDS 512
#define ACCOUNTS 24

static int64_t (*pages)[PAGE_WORDS];
static unsigned transactions;

struct filling {
  int64_t* start;
  unsigned words;
  int64_t value;
};

static void* fill(void* argument) {
  const struct filling* filling = argument;
  rt_begin();
  for (unsigned i = 0; i < filling->words; i++) rt_write(filling->start + i, &filling->value, 8);
  rt_commit();
  return NULL;
}

static void other_thread_fills(int64_t* start, unsigned words, int64_t value) {
  pthread_t thread;
  pthread_create(&thread, NULL, fill, &(struct filling){start, words, value});
  pthread_join(thread, NULL);
}

static bool reads(const int64_t* place, int64_t expected) {
  int64_t value;
  return recow_read(&value, place, sizeof value) && value == expected;
}

static void exact_cases(void) {
  int64_t value = 7;
  other_thread_fills(pages[0], PAGE_WORDS, 1);
  rt_begin();
  other_thread_fills(pages[0], PAGE_WORDS, 2);
  REQUIRE(reads(pages[0], 1)); /* The version before is kept. */
  other_thread_fills(pages[0], PAGE_WORDS, 3);
  REQUIRE(!recow_read(&value, pages[0], 8)); /* Now it is gone. */

  other_thread_fills(pages[1], 1, 4);
  rt_begin();
  other_thread_fills(pages[1] + 8, 1, 5);
  REQUIRE(reads(pages[1], 4)); /* A line that the newer commit left alone. */
  value = 6;
  rt_write(pages[1], &value, 8);
  REQUIRE(reads(pages[1], 6));
  void* block = rt_alloc(64);
  REQUIRE(!recow_try_commit()); /* The first to commit wins. */

  rt_begin();
  REQUIRE(reads(pages[1], 4) && reads(pages[1] + 8, 5));
  REQUIRE(rt_alloc(64) == block); /* The abort gave it back. */
  other_thread_fills(pages[1], 1, 8);
  rt_write(pages[2], &value, 8);
  REQUIRE(recow_try_commit()); /* What it only read may have changed. */
}

/* Three pages of eight lines. */
static int64_t* account(unsigned number) { return &pages[3 + number % 3][number / 3 * 8]; }

static bool add(unsigned number, int64_t amount) {
  int64_t balance;
  if (!recow_read(&balance, account(number), 8)) return false;
  balance += amount;
  rt_write(account(number), &balance, 8);
  return true;
}

static bool audit(void) {
  int64_t sum = 0, balance;
  rt_begin();
  for (unsigned i = 0; i < ACCOUNTS; i++, sum += balance)
    if (!recow_read(&balance, account(i), 8)) return false;
  REQUIRE(sum == 0 && recow_try_commit());
  return true;
}

static void* work(void* argument) {
  unsigned seed = (uintptr_t)argument;
  for (unsigned i = 0; i < transactions; i++) {
    const unsigned from = rand_r(&seed) % ACCOUNTS, to = rand_r(&seed) % ACCOUNTS;
    do rt_begin();
    while (!(add(from, -(int64_t)i) && add(to, i) && recow_try_commit()));
    while (i % 4 == 0 && !audit()) continue;
  }
  return NULL;
}

void snapshots(int argc, char** argv) {
  REQUIRE(argc == 3);
  const unsigned threads = atoi(argv[1]);
  transactions = atoi(argv[2]) / threads;
  rt_open();
  pages = rt_root(6 * sizeof *pages);
  rt_start();
  if (threads == 1) exact_cases();
  pthread_t* all = calloc(threads, sizeof *all);
  for (uintptr_t i = 0; i < threads; i++) pthread_create(&all[i], NULL, work, (void*)i);
  for (unsigned i = 0; i < threads; i++) pthread_join(all[i], NULL);
  REQUIRE(audit());
  rt_close();
}
