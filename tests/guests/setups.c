/* setups WORD...: a long set-up that uses the kernel, and then a measured region. The words are
 * `thread` or `region` for what ends the set-up, if not SETUP_END; `random`, `clock` and `signal`
 * for more that it does; `early`, to read its input beforehand; `spin`, to hang in it; and `twice`,
 * for a second region. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <ssp_isa.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "alloc_require.h"

enum { CELLS = 1 << 17, ROUNDS = 60000 };

static char** words;
static uint64_t *cells, *mirror, state = 1;
static volatile int signals;

static int has(const char* word) {
  for (char** each = words; *each; each++) {
    if (!strcmp(*each, word)) return 1;
  }
  return 0;
}

static uint64_t draw(void) {
  state = state * 6364136223846793005 + 1442695040888963407;
  return state >> 33;
}

/* Stores of several widths, which overlap and cross lines and pages. */
static void scribble(uint64_t* to, uint64_t at, uint64_t value) {
  const uint64_t wide[3] = {value, ~value, value * 3};
  memcpy((char*)to + at, wide, sizeof wide);
  ((char*)to)[at + 1] = (char)value;
  to[at / 8] += value;
}

static void change(int rounds) {
  for (int i = 0; i < rounds; i++) {
    const uint64_t at = draw() % (8 * CELLS - 32), value = draw();
    ATOMIC_BEGIN();
    scribble(cells, at, value);
    scribble(cells, at + 5, value + 1);
    if (value % 3 == 0) {
      ATOMIC_ABORT();
      continue;
    }
    ATOMIC_END();
    scribble(mirror, at, value);
    scribble(mirror, at + 5, value + 1);
  }
}

static void use_the_kernel(void) {
  const int file = memfd_create("shared", 0);
  REQUIRE(ftruncate(file, 4096) == 0);
  uint64_t* shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  *shared = draw();
  REQUIRE(read(file, &state, sizeof state) == sizeof state && munmap(shared, 4096) == 0);
  for (int letter; (letter = getchar()) != EOF;) state += (uint64_t)letter;
  printf("half way, at %lu\n", state);
  fflush(stdout);
  if (has("random")) REQUIRE(getrandom(&state, sizeof state, 0) == sizeof state);
  if (has("clock")) state += __builtin_ia32_rdtsc() + (uint64_t)time(NULL);
  if (has("signal")) raise(SIGUSR1);
}

static void count(int signal) { signals += signal; }
static void* idle(void* unused) { return unused; }

int main(int argc, char** argv) {
  words = argv + (argc > 0);
  signal(SIGUSR1, count);
  const int kept = memfd_create("kept", 0);
  if (has("early")) { /* The input is then in the kernel's memory alone. */
    REQUIRE(read(0, &state, sizeof state) > 0 && write(kept, &state, sizeof state) > 0);
    state = 1;
  }
  SETUP_BEGIN();
  REQUIRE(pread(kept, &state, sizeof state, 0) >= 0);
  cells = pm_root(8L * CELLS);
  mirror = malloc(8L * CELLS);
  memcpy(mirror, cells, 8L * CELLS);
  change(ROUNDS);
  use_the_kernel();
  change(ROUNDS);
  for (const int spins = has("spin"); spins && !signals;) {
  }
  pthread_t other;
  if (has("thread")) {
    REQUIRE(pthread_create(&other, NULL, idle, NULL) == 0 && pthread_join(other, NULL) == 0);
  } else if (!has("region")) {
    SETUP_END();
  }
  for (int regions = has("twice") ? 2 : 1; regions > 0; regions--) {
    ROI_BEGIN();
    change(100);
    ROI_END();
  }
  REQUIRE(memcmp(cells, mirror, 8L * CELLS) == 0);
  printf("ends at %lu, after %d\n", state, signals);
}
