/* Records under the keys 0, 1, 2 and so on, in a chained hash table. A key's bucket is its low
 * bits, so neighbouring keys share a lock, and a scan takes few. */
#ifndef WORKLOADS_TABLE_H
#define WORKLOADS_TABLE_H

#include "../common/census.h"
#include "../common/ycsb/values.h"
#include "layout.h"

#define MAX_BATCH (MAX_RECORD / LINE)

#define BEGIN_READS() TX_BEGIN()
#define BEGIN_WRITES() TX_BEGIN()
#define END_REQUEST() TX_END()

static inline uint64_t record_count(void) { return READ(root->count); }

static inline void open_table(void) {
  prepare_values();
  root = open_heap(sizeof *root + bucket_count * sizeof *root->buckets);
}

static inline struct record* find(uint64_t key) {
  struct record* record = READ(root->buckets[bucket_of(key)]);
  while (record && READ(record->key) != key) record = READ(record->next);
  CHECK(record, "key %" PRIu64 " should be present", key);
  return record;
}

/* Copies a value out, and returns which one its field holds. */
static inline uint32_t get(const struct record* record, uint64_t* words) {
  READ_BYTES(words, record->words, value_words * sizeof *words);
  return whole_value_in(words);
}

/* A scan's next record, which is that key's. */
static inline void get_next(uint64_t key, uint64_t* words) { get(find(key), words); }

static inline void put(struct record* record, uint32_t value) {
  WRITE_BYTES(record->words, &text[value], field_words * sizeof *text);
}

/* Adds the keys from `first` to below `end`, whose buckets must not wrap. It writes in few, large
 * pieces, since a runtime may spend thousands of instructions on each. */
static inline void append(uint64_t first, uint64_t end) {
  struct record *heads[MAX_BATCH], **buckets = &root->buckets[bucket_of(first)];
  uint64_t fresh[MAX_WORDS];
  READ_BYTES(heads, buckets, (end - first) * sizeof(uint64_t));
  for (uint64_t key = first; key < end; key++) {
    const struct record header = {key, heads[key - first]};
    memcpy(fresh, &header, sizeof header);
    memcpy((char*)fresh + sizeof header, &text[first_value(key)], value_words * sizeof *text);
    heads[key - first] = tx_alloc(record_bytes);
    WRITE_BYTES(heads[key - first], fresh, record_bytes);
  }
  WRITE_BYTES(buckets, heads, (end - first) * sizeof(uint64_t));
  WRITE(root->count, end);
}

static inline uint32_t check_value(const struct record* record, uint64_t key) {
  uint64_t words[MAX_WORDS];
  READ_BYTES(words, record->words, value_words * sizeof *words);
  return checked_value_in(words, key);
}

/* Checks the table, and returns each key's value plus one, with room for `spare` more keys. */
static inline uint16_t* read_table(uint64_t spare) {
  const uint64_t count = READ(root->count);
  CHECK(count <= UINT32_MAX, "the count of records is out of range");
  uint16_t* values = volatile_array(count + spare, sizeof *values);
  begin_census();
  for (uint64_t bucket = 0; bucket < bucket_count; bucket++) {
    for (const struct record* at = READ(root->buckets[bucket]); at; at = READ(at->next)) {
      visit_node(at, record_bytes);
      const uint64_t key = READ(at->key);
      CHECK(key < count, "key %" PRIu64 " is out of range", key);
      CHECK(bucket_of(key) == bucket, "key %" PRIu64 " is in the wrong bucket", key);
      CHECK(!values[key], "key %" PRIu64 " is stored twice", key);
      values[key] = (uint16_t)(check_value(at, key) + 1);
    }
  }
  for (uint64_t key = 0; key < count; key++)
    CHECK(values[key], "key %" PRIu64 " should be present", key);
  end_census();
  return values;
}

#endif
