/* A long commit's last line is changed at once by a section that later aborts: first on the same
 * core, then on another, and then on another that has outgrown a log of 24 KiB. */
#include <pthread.h>
#include <ssp_isa.h>
#include <stdatomic.h>

enum { LINES = 256, LINE_WORDS = 8, WORDS = LINES * LINE_WORDS, LAST = WORDS - LINE_WORDS };
enum { PAUSES = 200 };

static volatile long* words;
static atomic_int ready, stored;

static void commit_all(int value) {
  ATOMIC_BEGIN();
  for (int i = 0; i < WORDS; i += LINE_WORDS) ATOMIC_STORE(&words[i], value);
  stored = value;
  ATOMIC_END();
}

static void change_and_abort(int value, int other_words) {
  ATOMIC_BEGIN();
  for (int i = 0; i < other_words; i += LINE_WORDS) ATOMIC_STORE(&words[WORDS + i], -1);
  for (ready = value; stored < value;) __builtin_ia32_pause();
  ATOMIC_STORE(&words[LAST], -1);
  for (int i = 0; i < PAUSES; i++) __builtin_ia32_pause();
  ATOMIC_ABORT();
}

static void* other_core(void* wrong) {
  for (int value = 2; value <= 3; value++) {
    change_and_abort(value, value == 3 ? 2 * WORDS : 0);
    *(int*)wrong |= words[LAST] != value;
  }
  return NULL;
}

int main(void) {
  words = pm_root(sizeof *words * 3 * WORDS);
  int wrong = 0;
  for (volatile int round = 0; round < 2; round++) { /* In the first, cold code is too slow. */
    commit_all(1);
    change_and_abort(1, 0);
    wrong |= words[LAST] != 1;
  }

  pthread_t thread;
  pthread_create(&thread, NULL, other_core, &wrong);
  for (int value = 2; value <= 3; value++) {
    while (ready < value) __builtin_ia32_pause();
    commit_all(value);
  }
  pthread_join(thread, NULL);
  return wrong;
}
