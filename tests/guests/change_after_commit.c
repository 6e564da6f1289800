/* A long commit's last line is changed at once by a section that later aborts: first on the same
 * core, and then on another. */
#include <pthread.h>
#include <ssp_isa.h>
#include <stdatomic.h>

enum { LINES = 256, LINE_WORDS = 8, LAST = (LINES - 1) * LINE_WORDS, PAUSES = 200 };

static volatile long* words;
static atomic_int step;

static void commit_all(long value) {
  ATOMIC_BEGIN();
  for (int i = 0; i <= LAST; i += LINE_WORDS) ATOMIC_STORE(&words[i], value);
  step++;
  ATOMIC_END();
}

static void change_and_abort(void) {
  ATOMIC_BEGIN();
  ATOMIC_STORE(&words[LAST], -1);
  for (int i = 0; i < PAUSES; i++) __builtin_ia32_pause();
  ATOMIC_ABORT();
}

static void* other_core(void* unused) {
  for (step++; step < 3;) __builtin_ia32_pause();
  change_and_abort();
  return unused;
}

int main(void) {
  words = pm_root(sizeof *words * LINES * LINE_WORDS);
  commit_all(1);
  change_and_abort();
  if (words[LAST] != 1) return 1;

  pthread_t thread;
  pthread_create(&thread, NULL, other_core, NULL);
  while (step < 2) __builtin_ia32_pause();
  commit_all(2);
  pthread_join(thread, NULL);
  return words[LAST] != 2;
}
