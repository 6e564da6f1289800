#include "check.h"

#include <inttypes.h>
#include <stdlib.h>

#include "../common/census.h"

enum chunk_state { UNSEEN, UNUSED, LISTED, HASHED };

struct slab_record {
  uintptr_t start;
  unsigned class_index;
  uint8_t states[SLAB_BYTES / MIN_CHUNK];
};

/* One shard's slabs in order of address, and what has been found in each chunk. */
struct chunk_map {
  unsigned shard;
  struct slab_record* slabs;
  uint64_t slab_count;
};

static int compare_slabs(const void* left, const void* right) {
  const struct slab_record *a = left, *b = right;
  return (a->start > b->start) - (a->start < b->start);
}

static int compare_with_slab(const void* chunk, const void* record) {
  const uintptr_t at = (uintptr_t)chunk, start = ((const struct slab_record*)record)->start;
  return at < start ? -1 : at - start >= SLAB_BYTES;
}

/* Moves a chunk from one state to the next, and returns its class. */
static unsigned mark_chunk(const struct chunk_map* map, const void* chunk, enum chunk_state from,
                           enum chunk_state to) {
  struct slab_record* slab =
      bsearch(chunk, map->slabs, map->slab_count, sizeof *slab, compare_with_slab);
  CHECK(slab, "%p is in none of its shard's slabs", chunk);
  const unsigned bytes = cache.chunk_bytes[slab->class_index];
  const uintptr_t at = (uintptr_t)chunk - slab->start;
  CHECK(at % bytes == 0 && at + bytes <= SLAB_BYTES, "%p is not a chunk", chunk);
  uint8_t* state = &slab->states[at / bytes];
  CHECK(*state == from, "chunk %p is %s", chunk, *state < from ? "on no LRU list" : "linked twice");
  *state = (uint8_t)to;
  return slab->class_index;
}

static void claim_chunk(const struct chunk_map* map, const void* chunk, unsigned class_index,
                        enum chunk_state state) {
  CHECK(mark_chunk(map, chunk, UNSEEN, state) == class_index, "chunk %p is in the wrong class",
        chunk);
}

static struct chunk_map map_slabs(struct model* model, unsigned index) {
  struct shard* shard = shard_at(index);
  const uint64_t count = READ(shard->slab_count);
  CHECK(count <= cache.slab_budget + MAX_CLASSES, "shard %u has too many slabs", index);
  struct slab_record* records = volatile_array(count, sizeof *records);
  for (uint64_t i = 0; i < count; i++) {
    const struct slab slab = READ(slabs_of(shard)[i]);
    visit_node(slab.start, SLAB_BYTES);
    CHECK(slab.class_index < MAX_CLASSES, "slab %p has no class", (void*)slab.start);
    records[i].start = (uintptr_t)slab.start;
    records[i].class_index = (unsigned)slab.class_index;
    model->classes[index][slab.class_index].slabs++;
  }
  qsort(records, count, sizeof *records, compare_slabs);
  return (struct chunk_map){index, records, count};
}

static void read_item(struct model* model, unsigned shard, unsigned class_index,
                      const struct item* item) {
  const uint32_t id = (uint32_t)READ(item->data[0]), flags = READ(item->flags);
  const unsigned bytes = READ(item->value_bytes);
  const struct key key = key_of(id);
  CHECK(id < options.size && has_key(item, &key), "item %p has a bad key", (const void*)item);
  CHECK(shard_index(&key) == shard, "key %" PRIu32 " is in the wrong shard", id);
  CHECK(!model->entries[id].value_bytes, "key %" PRIu32 " is stored twice", id);
  CHECK(bytes > 0 && bytes <= MAX_VALUE && class_for(key.length, bytes) == class_index &&
            READ(item->class_index) == class_index,
        "key %" PRIu32 " has the wrong size for its class", id);
  uint64_t found[MAX_VALUE / sizeof(uint64_t)], expected[MAX_VALUE / sizeof(uint64_t)];
  READ_BYTES(found, &item->data[key.length], bytes);
  make_value(expected, id, flags, bytes);
  CHECK(!memcmp(found, expected, bytes), "key %" PRIu32 " has the wrong value", id);
  model_add(model, shard, id, flags, bytes);
}

static void read_class(struct model* model, const struct chunk_map* map, unsigned index) {
  const struct slab_class* class = &shard_at(map->shard)->classes[index];
  const uint32_t head = list_head(map->shard, index);
  model->entries[head] = (struct entry){.newer = head, .older = head};
  const struct item* older = NULL;
  for (const struct item* item = READ(class->oldest); item; item = READ(item->newer)) {
    claim_chunk(map, item, index, LISTED);
    CHECK(READ(item->older) == older, "the LRU list is broken at %p", (const void*)item);
    read_item(model, map->shard, index, item);
    older = item;
  }
  CHECK(READ(class->newest) == older, "the LRU list of class %u has the wrong head", index);
  for (const struct item* item = READ(class->free); item; item = READ(item->next))
    claim_chunk(map, item, index, UNUSED);
  for (uint64_t i = 0; i < READ(class->uncarved_chunks); i++)
    claim_chunk(map, READ(class->uncarved) + i * cache.chunk_bytes[index], index, UNUSED);
}

static void read_buckets(const struct chunk_map* map) {
  struct shard* shard = shard_at(map->shard);
  for (struct item** bucket = shard->buckets; bucket < shard->buckets + cache.buckets; bucket++) {
    for (const struct item* item = READ(*bucket); item; item = READ(item->next)) {
      mark_chunk(map, item, LISTED, HASHED);
      const uint32_t id = (uint32_t)READ(item->data[0]);
      const struct key key = key_of(id);
      CHECK(bucket_of(shard, &key) == bucket, "key %" PRIu32 " is in the wrong bucket", id);
    }
  }
}

static void require_every_chunk(const struct chunk_map* map) {
  for (uint64_t i = 0; i < map->slab_count; i++) {
    const struct slab_record* slab = &map->slabs[i];
    for (unsigned at = 0; at < SLAB_BYTES / cache.chunk_bytes[slab->class_index]; at++)
      CHECK(slab->states[at] == UNUSED || slab->states[at] == HASHED,
            "chunk %u of slab %#" PRIxPTR " is %s", at, slab->start,
            slab->states[at] == LISTED ? "in no bucket" : "lost");
  }
}

struct model read_cache(void) {
  struct model model = {volatile_array(list_head((unsigned)cache.shards, 0), sizeof *model.entries),
                        volatile_array(cache.shards, sizeof *model.classes)};
  begin_census();
  for (unsigned shard = 0; shard < cache.shards; shard++) {
    const struct chunk_map map = map_slabs(&model, shard);
    for (unsigned index = 0; index < MAX_CLASSES; index++) read_class(&model, &map, index);
    read_buckets(&map);
    require_every_chunk(&map);
    free(map.slabs);
  }
  end_census();
  return model;
}

void compare_and_report(const struct model* expected) {
  const struct model found = read_cache();
  uint64_t items = 0, digest = 0;
  for (uint32_t id = 0; id < options.size; id++) {
    const struct entry *is = &found.entries[id], *want = &expected->entries[id];
    CHECK(is->value_bytes == want->value_bytes && is->flags == want->flags,
          "key %" PRIu32 " should be %" PRIu32 " bytes with flags %" PRIu32, id, want->value_bytes,
          want->flags);
    CHECK(is->older == want->older, "key %" PRIu32 " should be elsewhere in its LRU list", id);
    if (!is->value_bytes) continue;
    items++;
    digest += scramble((uint64_t)is->flags << 32 | id);
  }
  free(found.entries);
  free(found.classes);
  report(items, digest);
}
