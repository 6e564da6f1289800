/* After STAMP's genome: drop the duplicates among a gene's segments, and join those that overlap.
 * A segment is 32 bases. Its first 31 and its last 31 are two overlaps, which it links; segments
 * that share an overlap thereby form a chain that spells the gene. */
#include <inttypes.h>
#include <stdlib.h>

#include "../common/access.h"
#include "../common/census.h"
#include "../common/random.h"
#include "../common/spin.h"

struct overlap {
  uint64_t bases;
  struct overlap* next;           /* In its bucket. */
  struct overlap *before, *after; /* In the gene. */
};

static struct overlap** buckets;
static uint64_t bucket_count; /* A power of two. */
static uint64_t* segments;    /* One for each transaction. */
static struct spin_lock locks[STRIPES];

/* The gene is the same for every seed. A base is two bits, and the first is the lowest. */
static uint64_t segment_at(uint64_t position) {
  const unsigned shift = position % 32 * 2;
  const uint64_t word = scramble(position / 32);
  return shift ? word >> shift | scramble(position / 32 + 1) << (64 - shift) : word;
}

static uint64_t head_of(uint64_t segment) { return segment << 2 >> 2; }
static uint64_t tail_of(uint64_t segment) { return segment >> 2; }
static uint64_t bucket_of(uint64_t bases) { return scramble(bases) & (bucket_count - 1); }

static struct overlap* find(uint64_t bases) {
  struct overlap* overlap = READ(buckets[bucket_of(bases)]);
  while (overlap && READ(overlap->bases) != bases) overlap = READ(overlap->next);
  return overlap;
}

static struct overlap* find_or_add(uint64_t bases) {
  struct overlap* overlap = find(bases);
  if (overlap) return overlap;
  struct overlap** head = &buckets[bucket_of(bases)];
  const struct overlap fresh = {.bases = bases, .next = READ(*head)};
  overlap = tx_alloc(sizeof fresh);
  WRITE_BYTES(overlap, &fresh, sizeof fresh);
  WRITE(*head, overlap);
  return overlap;
}

static void add_segment(uint64_t segment) {
  TX_BEGIN();
  struct overlap* head = find_or_add(head_of(segment));
  if (!READ(head->after)) {
    struct overlap* tail = find_or_add(tail_of(segment));
    WRITE(head->after, tail);
    WRITE(tail->before, head);
  }
  TX_END();
}

static void transaction(uint64_t index) {
  const uint64_t segment = segments[index];
  if (!TAKES_LOCKS) {
    add_segment(segment);
    return;
  }
  const unsigned a = stripe_of(bucket_of(head_of(segment)));
  const unsigned b = stripe_of(bucket_of(tail_of(segment)));
  struct spin_lock *low = &locks[a < b ? a : b], *high = &locks[a < b ? b : a];
  spin_acquire(low);
  if (high != low) spin_acquire(high);
  add_segment(segment);
  if (high != low) spin_release(high);
  spin_release(low);
}

static uint64_t count_overlaps(void) {
  uint64_t count = 0;
  begin_census();
  for (uint64_t bucket = 0; bucket < bucket_count; bucket++) {
    for (const struct overlap* at = READ(buckets[bucket]); at; at = READ(at->next), count++) {
      visit_node(at, sizeof *at);
      CHECK(bucket_of(READ(at->bases)) == bucket, "an overlap is in the wrong bucket");
    }
  }
  end_census();
  return count;
}

/* Follows the true gene through the table, and returns which of its segments are there. */
static uint8_t* read_segments(void) {
  uint64_t unvisited = count_overlaps();
  uint8_t* present = volatile_array(options.size + 1, 1);
  const struct overlap *previous = NULL, *expected = NULL;
  for (uint64_t position = 0; position <= options.size; position++) {
    const struct overlap* here = find(head_of(segment_at(position)));
    CHECK(!expected || expected == here, "the chain leaves the gene at %" PRIu64, position);
    if (!here) continue;
    unvisited--;
    CHECK(READ(here->before) == (expected ? previous : NULL),
          "the link back from %" PRIu64 " is wrong", position);
    previous = here;
    expected = READ(here->after);
    present[position] = expected != NULL;
  }
  CHECK(!unvisited && !expected, "an overlap is not in the gene");
  return present;
}

int main(int argc, char** argv) {
  parse_options("genome", argc, argv);
  SETUP_BEGIN();
  bucket_count = 1;
  while (bucket_count < options.size) bucket_count *= 2;
  buckets = open_heap(bucket_count * sizeof *buckets);
  if (!heap_is_built()) mark_heap_built();
  uint8_t* expected = options.check ? read_segments() : NULL;

  const uint64_t total = options.warmup + options.tx;
  struct random random = random_stream(options.seed, 0);
  segments = volatile_array(total, sizeof *segments);
  for (uint64_t i = 0; i < total; i++) {
    const uint32_t position = random_below(&random, (uint32_t)options.size);
    segments[i] = segment_at(position);
    if (expected) expected[position] = 1;
  }

  run_transactions(transaction);

  if (!expected) {
    report_unchecked();
    return 0;
  }
  uint8_t* present = read_segments();
  uint64_t items = 0, digest = 0;
  for (uint64_t position = 0; position < options.size; position++) {
    CHECK(present[position] == expected[position], "segment %" PRIu64 " should be %s", position,
          expected[position] ? "present" : "absent");
    items += present[position];
    if (present[position]) digest += segment_at(position);
  }
  free(present);
  free(expected);
  report(items, digest);
  return 0;
}
