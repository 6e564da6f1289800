#include "values.h"

#include <inttypes.h>

#define MIN_BUCKETS 256 /* A scan must not go all the way round. */

uint64_t bucket_count, record_bytes = LINE, value_words, field_words;
uint64_t value_pool[VALUES + MAX_WORDS];

void prepare_values(void) {
  for (uint64_t i = 0; i < VALUES + MAX_WORDS; i++)
    value_pool[i] = scramble(i) * VALUES + i % VALUES;
  bucket_count = MIN_BUCKETS;
  while (bucket_count < options.size) bucket_count *= 2;
}

uint32_t checked_value_in(const uint64_t* words, uint64_t key) {
  const uint32_t value = value_in(words);
  CHECK(!memcmp(words, &value_pool[value], field_words * sizeof *words) &&
            !memcmp(&words[field_words], &value_pool[initial_value(key) + field_words],
                    (value_words - field_words) * sizeof *words),
        "key %" PRIu64 " has a damaged value", key);
  return value;
}
