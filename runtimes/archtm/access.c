/* Reads and writes, the allocator's too, and the lookup table's growth. */
#include "archtm.h"
#include "runtime.h"
#include "snapshots.h"

/* The defragmenter may move a copy while it is read, and its segment be used again. */
static inline bool unchanged(struct object* object, uint64_t word) {
  atomic_thread_fence(memory_order_acquire);
  return ((PEEK(object->word) ^ word) & ~LOCKED) == 0;
}

static __attribute__((noinline)) void read_objects(void* to, uint64_t offset, size_t size) {
  for (size_t done = 0; done < size;) {
    const struct found found = find_object(offset + done);
    const uint64_t within = offset + done - found.start, word = PEEK(found.object->word);
    const size_t part = least(size - done, found.size - within);
    if (kind_of(word) == DATA)
      copy_bytes((char*)to + done, copy_at(place_of(word)) + within, part);
    else
      memset((char*)to + done, 0, part);
    if (unchanged(found.object, word)) done += part;
  }
  const struct write_set* set = &own_thread()->set;
  if (set->pages.count) rt_set_overlay(set, to, offset, size);
}

/* The usual read, within a line that the transaction has not written. False for any other. */
static inline bool read_quickly(void* to, uint64_t offset, size_t size) {
  const unsigned slot = rt_slot_plus_one;
  if (size == 0 || offset % LINE + size > LINE || !slot ||
      set_may_have(&archtm.threads[slot - 1].set, offset))
    return false;
  const struct found found = find_object(offset);
  const uint64_t word = PEEK(found.object->word);
  if (kind_of(word) != DATA) return false;
  copy_short(to, copy_at(place_of(word)) + (offset - found.start), size);
  return unchanged(found.object, word);
}

void rt_read(void* to, const void* logical, size_t size) {
  const uint64_t offset = heap_offset(logical, size);
  if (!read_quickly(to, offset, size)) read_objects(to, offset, size);
}

/* A lock's holder may have a stamp below the snapshot, so this waits for it. No copy that the
 * snapshot shows is reclaimed before the transaction ends. */
static inline bool read_as_of(uint64_t snapshot, struct found found, void* to, uint64_t offset,
                              size_t size) {
  struct object* object = found.object;
  uint64_t word, stamp, place;
  for (unsigned turns = 0;; relax(&turns)) {
    word = PEEK(object->word);
    stamp = *(volatile uint64_t*)&object->stamp;
    place = stamp <= snapshot ? place_of(word) : *(volatile uint32_t*)&object->old;
    atomic_thread_fence(memory_order_acquire);
    if (!(word & LOCKED) && PEEK(object->word) == word) break;
  }
  if (UNLIKELY(stamp > snapshot)) {
    if (stamp - age_of(word) > snapshot) return false;
    host_count(archtm.stats.old_reads, 1);
  } else if (UNLIKELY(kind_of(word) != DATA)) {
    memset(to, 0, size);
    return true;
  }
  copy_bytes(to, copy_at(place) + (offset - found.start), size);
  return true;
}

bool rt_snapshot_read(void* to, const void* logical, size_t size) {
  struct archtm_thread* own = own_thread();
  const uint64_t snapshot = require_snapshot(&own->snapshot, "rt_snapshot_read");
  const uint64_t offset = heap_offset(logical, size);
  for (size_t done = 0, part; done < size; done += part) {
    const struct found found = find_object(offset + done);
    part = least(size - done, found.start + found.size - offset - done);
    if (!read_as_of(snapshot, found, (char*)to + done, offset + done, part)) {
      rt_abort();
      return false;
    }
  }
  if (own->set.pages.count) rt_set_overlay(&own->set, to, offset, size);
  return true;
}

void rt_write(void* logical, const void* from, size_t size) {
  struct archtm_thread* own = own_thread();
  require_transaction(own->open, "rt_write");
  rt_set_write(&own->set, heap_offset(logical, size), from, size);
}

static bool in_use(enum kind kind) { return kind == DATA || kind == ALLOCATED; }

static bool mark_block(uint64_t block, uint64_t state, bool allocated) {
  (void)state;
  struct archtm_thread* own = own_thread();
  require_transaction(own->open, allocated ? "rt_alloc" : "rt_free");
  const uint32_t position = index_add(&own->marked, block / LINE);
  if (position == own->marks.count) {
    const struct found found = find_object(block);
    PUSH(own->marks,
         (struct copy){
             found.object, {block / LINE, 0, kind_of(PEEK(found.object->word))}, found.size, 0});
  }
  uint16_t* kind = &own->marks.at[position].annotation.kind;
  const bool was = in_use(*kind);
  *kind = allocated ? ALLOCATED : FREED;
  return was;
}

static void recall_blocks(const struct heap_run* run, uint8_t* used) {
  for (uint64_t i = 0; i < run->blocks; i++)
    used[i] = in_use(kind_of(PEEK(find_object(run->start + i * run->block_size).object->word)));
}

/* Every key that can be asked for is there, so a chain needs no end. */
static void link_objects(const struct archtm_slab* slab, uint64_t start) {
  for (uint32_t number = 0; number < slab->count; number++) {
    uint16_t* bucket = &slab->buckets[bucket_for(slab, start + number * slab->lines * LINE)];
    slab->objects[number].key = number;
    slab->objects[number].next = *bucket;
    *bucket = number;
  }
}

static void add_objects(const struct heap_run* run) {
  const bool whole =
      run->blocks && run->block_size <= LARGEST_SMALL_BLOCK &&
      (run->block_size <= archtm.largest_object || run->block_size % archtm.piece_size != 0);
  const uint32_t lines = (whole ? run->block_size : archtm.piece_size) / LINE;
  const uint64_t each = (SLAB / LINE + lines - 1) / lines, slabs = run->size / SLAB;
  struct object* objects = rt_memory(slabs * each * sizeof *objects);
  uint16_t* buckets = archtm.hashed ? rt_memory(slabs * each * sizeof *buckets) : NULL;
  for (uint64_t i = 0; i < slabs; i++) {
    struct archtm_slab* slab = &archtm.slabs[run->start / SLAB + i];
    *slab = (struct archtm_slab){objects + i * each, buckets ? buckets + i * each : NULL, each,
                                 lines, (bit(RECIPROCAL_SHIFT) + lines - 1) / lines};
    if (buckets) link_objects(slab, run->start + i * SLAB);
  }
  archtm.table_bytes += slabs * each * (sizeof *objects + (buckets ? sizeof *buckets : 0));
  host_count(archtm.stats.metadata_bytes, archtm.table_bytes);
}

const struct heap_keeper archtm_keeper = {add_objects, mark_block, recall_blocks};
