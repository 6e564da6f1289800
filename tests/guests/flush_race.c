/* flush_race heap|dram: flushes change no value, whatever other cores do to the line meanwhile. */
#include <pthread.h>
#include <ssp_isa.h>
#include <stdatomic.h>
#include <string.h>

#include "alloc_require.h"

enum { ROUNDS = 150, THREADS = 3, STEPS = 400, LINES = 96 };

typedef struct {
  _Alignas(64) atomic_long value;
} Line;

static Line in_dram[LINES];
static Line* lines;
static Line started, flushed, checked, seeds;

static void flush(Line* line, uint64_t kind) {
  if (kind % 3 == 0) __asm__ __volatile__("clwb %0" : "+m"(*line));
  if (kind % 3 == 1) __asm__ __volatile__("clflushopt %0" : "+m"(*line));
  if (kind % 3 == 2) __asm__ __volatile__("clflush %0" : "+m"(*line));
}

/* It reads at every distance from the writer's flush, and again afterwards. */
static void read_during_flushes(void) {
  for (long round = 1; round <= ROUNDS; round++) {
    while (started.value != round) continue;
    long delay = round;
    __asm__ __volatile__("1: dec %0; jnz 1b" : "+r"(delay) : : "cc");
    (void)lines[delay].value;
    while (flushed.value != round) continue;
    REQUIRE(lines->value == round);
    checked.value = round;
  }
}

static void write_and_flush(void) {
  for (long round = 1; round <= ROUNDS; round++) {
    started.value = round;
    lines->value = round;
    flush(lines, round % 2);
    flushed.value = round;
    while (checked.value != round) continue;
  }
}

/* More lines than a small cache holds, so that flushes meet other cores' write-backs. */
static void* add_and_flush(void* reads) {
  if (reads != NULL) read_during_flushes();
  while (checked.value != ROUNDS) sched_yield();
  uint64_t random = ++seeds.value;
  for (unsigned step = 0; step < STEPS; step++) {
    random = random * 6364136223846793005 + 1442695040888963407;
    lines[(random >> 32) % LINES].value++;
    for (unsigned i = 0; i < 4; i++) flush(&lines[(random >> (40 + 4 * i)) % LINES], random >> 20);
  }
  return NULL;
}

int main(int argc, char** argv) {
  REQUIRE(argc == 2);
  lines = strcmp(argv[1], "heap") == 0 ? pm_root(sizeof in_dram) : in_dram;
  pthread_t threads[THREADS - 1];
  for (int i = 0; i < THREADS - 1; i++)
    REQUIRE(pthread_create(&threads[i], NULL, add_and_flush, i == 0 ? lines : NULL) == 0);
  write_and_flush();
  add_and_flush(NULL);
  for (int i = 0; i < THREADS - 1; i++) REQUIRE(pthread_join(threads[i], NULL) == 0);
  long sum = -ROUNDS;
  for (int i = 0; i < LINES; i++) sum += lines[i].value;
  printf("%ld\n", sum);
  return 0;
}
