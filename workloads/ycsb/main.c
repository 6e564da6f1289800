/* YCSB on a chained hash table of our own. The keys are 0, 1, 2 and so on, and a key's bucket is
 * its low bits, so neighbouring keys share a lock, and a scan takes few. */
#include <inttypes.h>

#include "../common/census.h"
#include "../common/ycsb/ycsb.h"

#define MAX_BATCH (MAX_RECORD / LINE)

struct record {
  uint64_t key;
  struct record* next;
  uint64_t words[];
};

static struct root {
  _Alignas(LINE) uint64_t count;
  _Alignas(LINE) struct record* buckets[];
}* root;

uint64_t table_count(void) { return READ(root->count); }

void table_open(void) { root = open_heap(sizeof *root + bucket_count * sizeof *root->buckets); }

static inline struct record* find(uint64_t key) {
  struct record* record = READ(root->buckets[bucket_of(key)]);
  while (record && READ(record->key) != key) record = READ(record->next);
  CHECK(record, "key %" PRIu64 " should be present", key);
  return record;
}

/* Copies a value out, and returns which one its field holds. */
static inline uint32_t get(const struct record* record, uint64_t* words) {
  READ_BYTES(words, record->words, value_words * sizeof *words);
  return untorn_value_in(words);
}

static inline void put(struct record* record, uint32_t value) {
  WRITE_BYTES(record->words, &value_pool[value], field_words * sizeof *value_pool);
}

/* It writes in few, large pieces, since a runtime may spend thousands of instructions on each. */
static void append(uint64_t first, uint64_t end) {
  struct record *heads[MAX_BATCH], **buckets = &root->buckets[bucket_of(first)];
  uint64_t fresh[MAX_WORDS];
  READ_BYTES(heads, buckets, (end - first) * sizeof(uint64_t));
  for (uint64_t key = first; key < end; key++) {
    const struct record header = {key, heads[key - first]};
    memcpy(fresh, &header, sizeof header);
    memcpy((char*)fresh + sizeof header, &value_pool[initial_value(key)],
           value_words * sizeof *value_pool);
    heads[key - first] = tx_alloc(record_bytes);
    WRITE_BYTES(heads[key - first], fresh, record_bytes);
  }
  WRITE_BYTES(buckets, heads, (end - first) * sizeof(uint64_t));
  WRITE(root->count, end);
}

uint32_t table_read(uint64_t first, uint64_t end) {
  uint64_t words[MAX_WORDS];
  TX_BEGIN();
  const uint32_t value = get(find(first), words);
  for (uint64_t key = first + 1; key < end; key++) get(find(key), words);
  TX_END();
  return value;
}

void table_update(uint64_t key, uint32_t value) {
  TX_BEGIN();
  put(find(key), value);
  TX_END();
}

uint32_t table_modify(uint64_t key, uint32_t step) {
  uint64_t words[MAX_WORDS];
  TX_BEGIN();
  struct record* record = find(key);
  const uint32_t value = get(record, words);
  put(record, (value + step) % VALUES);
  TX_END();
  return value;
}

void table_insert(uint64_t first, uint64_t end) {
  TX_BEGIN();
  append(first, end);
  TX_END();
}

static uint32_t check_value(const struct record* record, uint64_t key) {
  uint64_t words[MAX_WORDS];
  READ_BYTES(words, record->words, value_words * sizeof *words);
  return checked_value_in(words, key);
}

uint16_t* table_check(uint64_t spare) {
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

int main(int argc, char** argv) { return ycsb_main("ycsb", argc, argv); }
