/* Swaps random pairs in one array, which holds a permutation of 1 to --size. */
#include <inttypes.h>
#include <stdlib.h>

#include "../common/access.h"
#include "../common/random.h"
#include "../common/replay.h"
#include "../common/spin.h"

#define PAGE_ELEMENTS 512

struct swap {
  uint32_t a, b;
  uint32_t time; /* Later than that of every earlier swap under either lock. */
};

static uint64_t* array;
static uint32_t* model;
static struct swap* swaps;
static struct spin_lock locks[STRIPES];

static void build_page(uint64_t first) {
  TX_BEGIN();
  for (uint64_t i = first; i < first + PAGE_ELEMENTS && i < options.size; i++)
    WRITE(array[i], i + 1);
  TX_END();
}

static void exchange(uint64_t* a, uint64_t* b) {
  TX_BEGIN();
  const uint64_t was_a = READ(*a), was_b = READ(*b);
  WRITE(*a, was_b);
  WRITE(*b, was_a);
  record_timestamp();
  TX_END();
}

static void transaction(uint64_t index) {
  struct swap* swap = &swaps[index];
  if (!TAKES_LOCKS) {
    exchange(&array[swap->a], &array[swap->b]);
    return;
  }
  const unsigned a = stripe_of(swap->a), b = stripe_of(swap->b);
  struct spin_lock *low = &locks[a < b ? a : b], *high = &locks[a < b ? b : a];
  spin_acquire(low);
  if (high != low) spin_acquire(high);
  exchange(&array[swap->a], &array[swap->b]);
  swap->time = low->clock > high->clock ? low->clock : high->clock;
  low->clock = high->clock = swap->time + 1;
  if (high != low) spin_release(high);
  spin_release(low);
}

/* Returns a copy of the array, having checked that it is a permutation. */
static uint32_t* read_permutation(void) {
  uint32_t* copy = volatile_array(options.size, sizeof *copy);
  uint8_t* seen = volatile_array(options.size, 1);
  for (uint64_t i = 0; i < options.size; i++) {
    const uint64_t value = READ(array[i]);
    CHECK(value - 1 < options.size, "element %" PRIu64 " is out of range", i);
    CHECK(!seen[value - 1]++, "value %" PRIu64 " is stored twice", value);
    copy[i] = (uint32_t)value;
  }
  free(seen);
  return copy;
}

static uint32_t time_of(uint64_t index) { return swaps[index].time; }

static void swap_in_model(uint64_t index) {
  const struct swap* swap = &swaps[index];
  const uint32_t was_a = model[swap->a];
  model[swap->a] = model[swap->b];
  model[swap->b] = was_a;
}

int main(int argc, char** argv) {
  parse_options("sps", argc, argv);
  SETUP_BEGIN();
  array = open_heap(options.size * sizeof *array);
  if (!heap_is_built()) {
    for (uint64_t first = 0; first < options.size; first += PAGE_ELEMENTS) build_page(first);
    mark_heap_built();
  }
  if (options.check) model = read_permutation();

  const uint64_t total = options.warmup + options.tx;
  struct random random = random_stream(options.seed, 0);
  swaps = volatile_array(total, sizeof *swaps);
  for (uint64_t i = 0; i < total; i++) {
    swaps[i].a = random_below(&random, (uint32_t)options.size);
    swaps[i].b = random_below(&random, (uint32_t)options.size);
  }

  run_transactions(transaction);

  if (!options.check) {
    report_unchecked();
    return 0;
  }
  replay(time_of, swap_in_model);
  uint64_t digest = 0;
  for (uint64_t i = 0; i < options.size; i++) {
    const uint64_t value = READ(array[i]);
    CHECK(value == model[i], "element %" PRIu64 " should be %" PRIu32, i, model[i]);
    /* With several threads the order depends on timing, so the digest leaves it out. */
    digest += scramble(options.threads == 1 ? i << 32 | value : value);
  }
  report(options.size, digest);
  free(model);
  return 0;
}
