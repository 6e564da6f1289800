#include "check.h"

#include <inttypes.h>
#include <stdlib.h>

#include "../replay.h"
#include "isolation.h"
#include "requests.h"
#include "ycsb.h"

static uint16_t* model; /* Each key's value plus one. */
static uint64_t model_count;

void begin_check(void) {
  model = table_check(options.warmup + options.tx);
  model_count = table_count();
}

static uint32_t time_of(uint64_t index) { return requests[index].time; }

static void serve_in_model(uint64_t index) {
  const struct request* request = &requests[index];
  uint16_t* value = &model[request->key];
  if (request->kind == INSERT) {
    *value = (uint16_t)(initial_value(request->key) + 1);
    model_count++;
  } else if (request->kind == UPDATE) {
    *value = request->argument + 1;
  } else {
    CHECK(request->seen == *value - 1, "a read of key %" PRIu32 " should be %d", request->key,
          *value - 1);
    if (request->kind == MODIFY) *value = (request->seen + request->argument) % VALUES + 1;
  }
}

static int by_stamp(const void* a, const void* b) {
  const uint64_t first = stamps[*(const uint32_t*)a], second = stamps[*(const uint32_t*)b];
  return (first > second) - (first < second);
}

/* A reader must have seen the model as of its snapshot. A writer that read must have seen it as of
 * its commit, or an update was lost. */
static void replay_by_stamp(void) {
  const uint64_t total = options.warmup + options.tx;
  uint32_t* order = volatile_array(total, sizeof *order);
  for (uint32_t i = 0; i < total; i++) order[i] = i;
  qsort(order, total, sizeof *order, by_stamp);
  for (uint32_t i = 0; i < total; i++) serve_in_model(order[i]);
  free(order);
}

void compare_and_report(void) {
  if (by_snapshots())
    replay_by_stamp();
  else
    replay(time_of, serve_in_model);
  CHECK(table_count() == model_count, "the count of records should be %" PRIu64, model_count);
  uint16_t* values = table_check(0);
  uint64_t digest = 0;
  for (uint64_t key = 0; key < model_count; key++) {
    CHECK(values[key] == model[key], "key %" PRIu64 " should be %d", key, model[key] - 1);
    digest += scramble(key << 16 | values[key]);
  }
  free(values);
  report(model_count, digest);
}
