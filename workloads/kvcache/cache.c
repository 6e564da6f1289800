#include "cache.h"

struct cache cache;

static uint64_t round_up(uint64_t size, uint64_t unit) { return (size + unit - 1) / unit * unit; }

void open_cache(uint64_t shards, uint64_t items, uint64_t bytes) {
  cache.chunk_bytes[0] = MIN_CHUNK;
  for (unsigned i = 1; i < MAX_CLASSES; i++)
    cache.chunk_bytes[i] = (unsigned)round_up(cache.chunk_bytes[i - 1] * 5 / 4, sizeof(uint64_t));
  cache.shards = shards;
  cache.slab_budget = bytes / SLAB_BYTES;
  cache.buckets = 1;
  while (cache.buckets < items) cache.buckets *= 2;
  cache.shard_bytes = round_up(sizeof(struct shard) + cache.buckets * sizeof(struct item*) +
                                   (cache.slab_budget + MAX_CLASSES) * sizeof(struct slab),
                               LINE);
  cache.base = open_heap(shards * cache.shard_bytes);
}

/* The link that points to the key's item, or the NULL that ends its chain. */
static struct item** find(struct shard* shard, const struct key* key) {
  struct item **link = bucket_of(shard, key), *item;
  while ((item = READ(*link)) && !has_key(item, key)) link = &item->next;
  return link;
}

static struct slab_class* class_of(struct shard* shard, const struct item* item) {
  return &shard->classes[READ(item->class_index)];
}

static void lru_remove(struct slab_class* class, const struct item* item) {
  struct item *newer = READ(item->newer), *older = READ(item->older);
  WRITE(*(newer ? &newer->older : &class->newest), older);
  WRITE(*(older ? &older->newer : &class->oldest), newer);
}

static void lru_push(struct slab_class* class, struct item* item) {
  struct item* older = READ(class->newest);
  WRITE(item->newer, NULL);
  WRITE(item->older, older);
  WRITE(*(older ? &older->newer : &class->oldest), item);
  WRITE(class->newest, item);
}

static struct item* unlink_item(struct shard* shard, struct item** link) {
  struct item* item = READ(*link);
  WRITE(*link, READ(item->next));
  lru_remove(class_of(shard, item), item);
  return item;
}

static struct item* evict(struct shard* shard, const struct item* victim) {
  struct key key = {.length = READ(victim->key_words)};
  for (unsigned i = 0; i < key.length; i++) key.words[i] = READ(victim->data[i]);
  hash_key(&key);
  return unlink_item(shard, find(shard, &key));
}

static void add_slab(struct shard* shard, unsigned class_index) {
  const struct slab slab = {tx_alloc(SLAB_BYTES), class_index};
  const uint64_t count = READ(shard->slab_count);
  WRITE(slabs_of(shard)[count], slab);
  WRITE(shard->slab_count, count + 1);
  WRITE(shard->classes[class_index].uncarved, slab.start);
  WRITE(shard->classes[class_index].uncarved_chunks, SLAB_BYTES / cache.chunk_bytes[class_index]);
}

/* A class gets its first slab even past the budget, since it would have nothing to evict. */
static struct item* take_chunk(struct shard* shard, unsigned class_index) {
  struct slab_class* class = &shard->classes[class_index];
  struct item* item = READ(class->free);
  if (item) {
    WRITE(class->free, READ(item->next));
    return item;
  }
  if (READ(class->uncarved_chunks) == 0) {
    if (READ(class->uncarved) && READ(shard->slab_count) >= cache.slab_budget)
      return evict(shard, READ(class->oldest));
    add_slab(shard, class_index);
  }
  char* chunk = READ(class->uncarved);
  WRITE(class->uncarved, chunk + cache.chunk_bytes[class_index]);
  WRITE(class->uncarved_chunks, READ(class->uncarved_chunks) - 1);
  return (struct item*)chunk;
}

static struct item* new_item(struct shard* shard, const struct key* key, uint32_t flags,
                             const void* value, unsigned value_bytes) {
  const unsigned class_index = class_for(key->length, value_bytes);
  struct item* item = take_chunk(shard, class_index);
  WRITE(item->flags, flags);
  WRITE(item->value_bytes, (uint16_t)value_bytes);
  WRITE(item->key_words, (uint8_t)key->length);
  WRITE(item->class_index, (uint8_t)class_index);
  for (unsigned i = 0; i < key->length; i++) WRITE(item->data[i], key->words[i]);
  WRITE_BYTES(&item->data[key->length], value, value_bytes);
  return item;
}

static void free_item(struct shard* shard, struct item* item) {
  struct slab_class* class = class_of(shard, item);
  WRITE(item->next, READ(class->free));
  WRITE(class->free, item);
}

/* The value is in a new item by now, and only then is the key's old item freed. */
static void link_item(struct shard* shard, const struct key* key, struct item* item) {
  struct item** link = find(shard, key);
  if (READ(*link)) free_item(shard, unlink_item(shard, link));
  struct item** bucket = bucket_of(shard, key);
  WRITE(item->next, READ(*bucket));
  WRITE(*bucket, item);
  lru_push(class_of(shard, item), item);
}

void cache_set(struct shard* shard, const struct key* key, uint32_t flags, const void* value,
               unsigned value_bytes) {
  TX_BEGIN();
  link_item(shard, key, new_item(shard, key, flags, value, value_bytes));
  TX_END();
}

static unsigned get_value(struct shard* shard, const struct key* key, uint32_t* flags,
                          void* value) {
  struct item* item = READ(*find(shard, key));
  if (!item) return 0;
  if (READ(item->newer)) {
    lru_remove(class_of(shard, item), item);
    lru_push(class_of(shard, item), item);
  }
  const unsigned value_bytes = READ(item->value_bytes);
  *flags = READ(item->flags);
  READ_BYTES(value, &item->data[key->length], value_bytes);
  return value_bytes;
}

unsigned cache_get(struct shard* shard, const struct key* key, uint32_t* flags, void* value) {
  TX_BEGIN();
  const unsigned value_bytes = get_value(shard, key, flags, value);
  TX_END();
  return value_bytes;
}

static void link_held(struct shard* shard, const struct key* key, struct slab_class* class) {
  TX_BEGIN();
  link_item(shard, key, READ(class->held));
  TX_END();
}

/* The last section of a SET. After a crash the item may not have been linked, and is freed. */
static void release_held(struct shard* shard, struct slab_class* class) {
  TX_BEGIN();
  struct item* item = READ(class->held);
  if (READ(class->newest) != item) free_item(shard, item);
  WRITE(class->held, NULL);
  TX_END();
}

void cache_set_in_steps(struct shard* shard, const struct key* key, uint32_t flags,
                        const void* value, unsigned value_bytes) {
  struct slab_class* class = &shard->classes[class_for(key->length, value_bytes)];
  TX_BEGIN();
  WRITE(class->held, new_item(shard, key, flags, value, value_bytes));
  TX_END();
  link_held(shard, key, class);
  release_held(shard, class);
}

void recover_interrupted_sets(void) {
  for (unsigned index = 0; index < cache.shards; index++) {
    struct shard* shard = shard_at(index);
    for (struct slab_class* class = shard->classes; class < shard->classes + MAX_CLASSES; class++)
      if (READ(class->held)) release_held(shard, class);
  }
}
