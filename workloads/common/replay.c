#include "replay.h"

#include <stdlib.h>

#include "harness.h"

#ifdef SSPSIM_ISOLATED
__thread uint64_t last_timestamp;
uint64_t* timestamps;

static int by_timestamp(const void* a, const void* b) {
  const uint64_t first = timestamps[*(const uint32_t*)a], second = timestamps[*(const uint32_t*)b];
  return (first > second) - (first < second);
}

static void replay_by_timestamp(uint64_t total, void (*apply)(uint64_t index)) {
  uint32_t* order = volatile_array(total, sizeof *order);
  for (uint32_t i = 0; i < total; i++) order[i] = i;
  qsort(order, total, sizeof *order, by_timestamp);
  for (uint32_t i = 0; i < total; i++) apply(order[i]);
  free(order);
}
#endif

void replay(uint32_t (*time_of)(uint64_t index), void (*apply)(uint64_t index)) {
  const uint64_t total = options.warmup + options.tx;
#ifdef SSPSIM_ISOLATED
  if (total && timestamps[0]) {
    replay_by_timestamp(total, apply);
    return;
  }
#endif
  uint64_t times = 0;
  for (uint32_t i = 0; i < total; i++)
    if (time_of(i) >= times) times = time_of(i) + 1ULL;
  uint32_t* first = volatile_array(times, sizeof *first); /* Lists by time, of index + 1. */
  uint32_t* next = volatile_array(total, sizeof *next);
  for (uint32_t i = 0; i < total; i++) {
    next[i] = first[time_of(i)];
    first[time_of(i)] = i + 1;
  }
  for (uint64_t time = 0; time < times; time++)
    for (uint32_t link = first[time]; link; link = next[link - 1]) apply(link - 1);
  free(first);
  free(next);
}
