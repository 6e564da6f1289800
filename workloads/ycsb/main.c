/* YCSB on a chained hash table of our own. The keys are 0, 1, 2 and so on, and a key's bucket is
 * its low bits, so neighbouring keys share a lock, and a scan takes few. */
#include <inttypes.h>

#include "../common/census.h"
#include "../common/ycsb/isolation.h"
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

/* NULL if the transaction has aborted. */
static inline struct record* find(uint64_t key) {
  struct record* record;
  for (struct record* const* link = &root->buckets[bucket_of(key)];; link = &record->next) {
    uint64_t found;
    if (!try_read(&record, link, sizeof(uint64_t))) return NULL;
    CHECK(record, "key %" PRIu64 " should be present", key);
    if (!try_read(&found, &record->key, sizeof found)) return NULL;
    if (found == key) return record;
  }
}

/* Copies a value out, and tells which one its field holds. */
static inline bool get(const struct record* record, uint32_t* value) {
  uint64_t words[MAX_WORDS];
  if (!record || !try_read(words, record->words, value_words * sizeof *words)) return false;
  *value = untorn_value_in(words);
  return true;
}

static inline void put(struct record* record, uint32_t value) {
  WRITE_BYTES(record->words, &value_pool[value], field_words * sizeof *value_pool);
}

/* It writes in few, large pieces, since a runtime may spend thousands of instructions on each. */
static bool append(uint64_t first, uint64_t end) {
  struct record *heads[MAX_BATCH], **buckets = &root->buckets[bucket_of(first)];
  uint64_t fresh[MAX_WORDS];
  if (!try_read(heads, buckets, (end - first) * sizeof(uint64_t))) return false;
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
  return true;
}

uint32_t table_read(uint64_t first, uint64_t end) {
  for (;;) {
    uint32_t value, later;
    TX_BEGIN();
    if (!get(find(first), &value)) continue;
    uint64_t key = first + 1;
    while (key < end && get(find(key), &later)) key++;
    if (key >= end && try_end()) return value;
  }
}

void table_update(uint64_t key, uint32_t value) {
  for (;;) {
    TX_BEGIN();
    struct record* record = find(key);
    if (!record) continue;
    put(record, value);
    if (try_end()) return;
  }
}

uint32_t table_modify(uint64_t key, uint32_t step) {
  for (;;) {
    uint32_t value;
    TX_BEGIN();
    struct record* record = find(key);
    if (!get(record, &value)) continue;
    put(record, (value + step) % VALUES);
    if (try_end()) return value;
  }
}

void table_insert(uint64_t first, uint64_t end) {
  for (;;) {
    TX_BEGIN();
    if (!append(first, end)) continue;
    if (try_end()) return;
    forget_blocks(end - first);
  }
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
