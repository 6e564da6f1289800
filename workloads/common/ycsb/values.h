/* What YCSB's records hold, whichever table keeps them. */
#ifndef WORKLOADS_YCSB_VALUES_H
#define WORKLOADS_YCSB_VALUES_H

#include "../access.h"
#include "../random.h"

#define MAX_RECORD 4096
#define MAX_WORDS (MAX_RECORD / sizeof(uint64_t))
#define HEADER_BYTES 16 /* Of a record. The rest is its value. */
#define VALUES 1024

/* Locks go by bucket, also for a table that has none. */
extern uint64_t bucket_count, record_bytes;
extern uint64_t value_words, field_words; /* An update replaces the field: the value's start. */

/* Value v is the words from v on, so making one costs nothing. A word's low bits give its index. */
extern uint64_t value_pool[VALUES + MAX_WORDS];

static inline uint32_t value_in(const uint64_t* words) { return words[0] % VALUES; }
static inline uint32_t initial_value(uint64_t key) { return scramble(key) % VALUES; }
static inline uint64_t bucket_of(uint64_t key) { return key & (bucket_count - 1); }

void prepare_values(void);

/* Each returns which value the field holds. The first looks only at its ends. */
static inline uint32_t untorn_value_in(const uint64_t* words) {
  const uint32_t value = value_in(words);
  CHECK(words[field_words - 1] == value_pool[value + field_words - 1], "a read saw a torn value");
  return value;
}

uint32_t checked_value_in(const uint64_t* words, uint64_t key);

#endif
