/* What YCSB's records hold, whichever table keeps them. */
#ifndef WORKLOADS_VALUES_H
#define WORKLOADS_VALUES_H

#include <inttypes.h>

#include "../access.h"
#include "../random.h"

#define MAX_RECORD 4096
#define MAX_WORDS (MAX_RECORD / sizeof(uint64_t))
#define HEADER_BYTES 16 /* Of a record. The rest is its value. */
#define VALUES 1024
#define FEWEST_BUCKETS 256 /* A scan must not go all the way round. */

/* Locks go by bucket, also for a table that has none. */
static uint64_t bucket_count, record_bytes = LINE;
static uint64_t value_words, field_words; /* An update replaces the field: the value's start. */

/* Value v is the words from v on, so making one costs nothing. A word's low bits give its index. */
static uint64_t text[VALUES + MAX_WORDS];

static inline uint32_t value_in(const uint64_t* words) { return words[0] % VALUES; }
static inline uint32_t first_value(uint64_t key) { return scramble(key) % VALUES; }
static inline uint64_t bucket_of(uint64_t key) { return key & (bucket_count - 1); }

static inline void prepare_values(void) {
  for (uint64_t i = 0; i < VALUES + MAX_WORDS; i++) text[i] = scramble(i) * VALUES + i % VALUES;
  bucket_count = FEWEST_BUCKETS;
  while (bucket_count < options.size) bucket_count *= 2;
}

/* Each returns which value the field holds. The first looks only at its ends. */
static inline uint32_t whole_value_in(const uint64_t* words) {
  const uint32_t value = value_in(words);
  CHECK(words[field_words - 1] == text[value + field_words - 1], "a read saw a torn value");
  return value;
}

static inline uint32_t checked_value_in(const uint64_t* words, uint64_t key) {
  const uint32_t value = value_in(words);
  CHECK(!memcmp(words, &text[value], field_words * sizeof *words) &&
            !memcmp(&words[field_words], &text[first_value(key) + field_words],
                    (value_words - field_words) * sizeof *words),
        "key %" PRIu64 " has a damaged value", key);
  return value;
}

#endif
