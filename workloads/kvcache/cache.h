/* The cache: slab classes, a chained hash table and an LRU list for each class. A shard has all
 * three to itself, so one lock covers every line that an operation touches. */
#ifndef WORKLOADS_KVCACHE_CACHE_H
#define WORKLOADS_KVCACHE_CACHE_H

#include "../common/access.h"
#include "../common/random.h"

#define SLAB_BYTES 4096
#define MIN_CHUNK 96
#define MAX_CLASSES 16
#define MAX_KEY_WORDS 4
#define MAX_VALUE 2048

struct key {
  unsigned length; /* In words. */
  uint64_t words[MAX_KEY_WORDS], hash;
};

/* The head of a chunk. */
struct item {
  struct item* next; /* In its bucket, or on the free list. */
  struct item *newer, *older;
  uint32_t flags; /* The client's own. */
  uint16_t value_bytes;
  uint8_t key_words, class_index;
  uint64_t data[]; /* The key, then the value. */
};

struct slab_class {
  _Alignas(LINE) struct item* newest;
  struct item *oldest, *free;
  char* uncarved; /* The newest slab's first chunk that was never used. NULL before any slab. */
  uint64_t uncarved_chunks;
  struct item* held; /* The item of a SET that is between its sections. */
};
_Static_assert(sizeof(struct slab_class) == LINE, "an operation writes one line of each class");

struct slab {
  char* start;
  uint64_t class_index;
};

struct shard {
  struct slab_class classes[MAX_CLASSES];
  uint64_t slab_count;
  _Alignas(LINE) struct item* buckets[]; /* Then the table of slabs. */
};

struct cache {
  char* base;
  uint64_t shards, shard_bytes, buckets, slab_budget;
  unsigned chunk_bytes[MAX_CLASSES];
};
extern struct cache cache;

/* Sizes each shard for about `items` items in `bytes` bytes. */
void open_cache(uint64_t shards, uint64_t items, uint64_t bytes);

/* Each of these is one section. The caller holds the shard's lock. */
void cache_set(struct shard* shard, const struct key* key, uint32_t flags, const void* value,
               unsigned value_bytes);
/* Copies out the value and returns its size, or returns 0 on a miss. */
unsigned cache_get(struct shard* shard, const struct key* key, uint32_t* flags, void* value);

/* A SET in three sections, as Memcached has a critical section for each step: allocate, link, and
 * drop the reference. */
void cache_set_in_steps(struct shard* shard, const struct key* key, uint32_t flags,
                        const void* value, unsigned value_bytes);
/* Cleans up after each such SET that a crash interrupted. */
void recover_interrupted_sets(void);

static inline struct shard* shard_at(unsigned index) {
  return (struct shard*)(cache.base + index * cache.shard_bytes);
}

static inline struct slab* slabs_of(struct shard* shard) {
  return (struct slab*)&shard->buckets[cache.buckets];
}

static inline void hash_key(struct key* key) {
  key->hash = 0;
  for (unsigned i = 0; i < key->length; i++) key->hash = scramble(key->hash ^ key->words[i]);
}

static inline unsigned shard_index(const struct key* key) {
  return (unsigned)((key->hash >> 32) * cache.shards >> 32);
}

static inline struct item** bucket_of(struct shard* shard, const struct key* key) {
  return &shard->buckets[key->hash & (cache.buckets - 1)];
}

static inline unsigned class_for(unsigned key_words, unsigned value_bytes) {
  const size_t bytes = sizeof(struct item) + key_words * sizeof(uint64_t) + value_bytes;
  unsigned index = 0;
  while (cache.chunk_bytes[index] < bytes) index++;
  return index;
}

static inline bool has_key(const struct item* item, const struct key* key) {
  if (READ(item->key_words) != key->length) return false;
  for (unsigned i = 0; i < key->length; i++)
    if (READ(item->data[i]) != key->words[i]) return false;
  return true;
}

#endif
