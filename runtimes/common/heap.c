#include "common/heap.h"

#include "runtime.h"

#define SMALL_CLASSES (LARGEST_SMALL_BLOCK / LINE)
#define CLASSES (SMALL_CLASSES + 4 * 32)
#define MOST_RUN_BLOCKS (SLAB / LINE)
/* The record of a run's first slab is its blocks' size, or the root's with this bit. */
#define ROOT 1u
/* Threads and the shared lists trade blocks by about this many bytes. */
#define TRADE_BYTES (16 * 1024u)

/* Blocks go by the number of their first line. */
typedef VECTOR(uint32_t) block_list;

struct thread_heap {
  _Alignas(LINE) block_list taken; /* By the open transaction. */
  block_list freed;
  block_list* free; /* By class. */
};

struct slab {
  uint32_t first;       /* Of its run. */
  uint32_t block_lines; /* Zero in the root. */
};

static struct heap {
  const struct heap_keeper* keeper;
  uint64_t *records, size;
  struct slab* slabs;
  struct thread_heap* threads;
  _Alignas(LINE) atomic_bool lock; /* Of carving, and of what follows. */
  uint64_t root, root_size;
  block_list* free;
} heap;

_Alignas(LINE) _Atomic uint64_t rt_heap_extent;

/* Large sizes come in four steps to each doubling. */
static uint64_t block_size_for(uint64_t size) {
  if (size <= LARGEST_SMALL_BLOCK) return round_up(most(size, 1), LINE);
  return round_up(size, most(PAGE, bit(highest_bit(size) - 2)));
}

static unsigned class_of(uint64_t block_size) {
  if (block_size <= LARGEST_SMALL_BLOCK) return block_size / LINE - 1;
  const unsigned top = highest_bit(block_size);
  return SMALL_CLASSES + 4 * (top - highest_bit(LARGEST_SMALL_BLOCK)) +
         (block_size >> (top - 2) & 3);
}

static struct heap_run run_of(uint64_t start, uint64_t record) {
  if (record & ROOT) return (struct heap_run){start, round_up(record - ROOT, SLAB), 0, 0, 0};
  const uint64_t size = round_up(record + 1, SLAB), blocks = size / (record + 1);
  return (struct heap_run){start, size, record, blocks, start + size - blocks};
}

static void adopt(const struct heap_run* run, uint64_t record) {
  for (uint64_t at = run->start; at < run->start + run->size; at += SLAB)
    heap.slabs[at / SLAB] = (struct slab){run->start / SLAB, run->block_size / LINE};
  if (record & ROOT) {
    heap.root = run->start;
    heap.root_size = record - ROOT;
  }
  if (heap.keeper->carved) heap.keeper->carved(run);
  POST(rt_heap_extent, run->start + run->size);
}

/* The caller holds the lock. The run is empty if there is no room. */
static struct heap_run carve(uint64_t record) {
  const struct heap_run run = run_of(PEEK(rt_heap_extent), record);
  if (run.size > heap.size - run.start) return (struct heap_run){0};
  persist_word(&heap.records[run.start / SLAB], record);
  adopt(&run, record);
  return run;
}

void rt_heap_open(void* records, uint64_t size, const struct heap_keeper* keeper) {
  heap = (struct heap){.keeper = keeper,
                       .records = records,
                       .size = size,
                       .slabs = rt_memory(size / SLAB * sizeof *heap.slabs),
                       .threads = rt_memory(MOST_THREADS * sizeof *heap.threads),
                       .free = rt_memory(CLASSES * sizeof *heap.free)};
  host_attribute(records, heap_records_size(size), HOST_JOURNAL);
  POST(rt_heap_extent, 0);
  for (uint64_t at; (at = PEEK(rt_heap_extent)) < size && heap.records[at / SLAB];) {
    const uint64_t record = heap.records[at / SLAB];
    const struct heap_run run = run_of(at, record);
    if (record > size + ROOT || run.size == 0 || run.size > size - at ||
        !(record & ROOT || block_size_for(record) == record))
      host_die("the pool's record of its slabs is corrupt");
    adopt(&run, record);
  }
}

void rt_heap_find_free_blocks(void) {
  for (uint64_t at = 0; at < PEEK(rt_heap_extent);) {
    const struct heap_run run = run_of(at, heap.records[at / SLAB]);
    at += run.size;
    if (run.blocks == 0) continue;
    uint8_t in_use[MOST_RUN_BLOCKS];
    heap.keeper->recall(&run, in_use);
    block_list* list = &heap.free[class_of(run.block_size)];
    for (uint64_t i = run.blocks; i-- > 0;)
      if (!in_use[i]) PUSH(*list, (run.start + i * run.block_size) / LINE);
  }
}

size_t rt_blocks_in_use(void) {
  size_t blocks = 0;
  for (uint64_t at = 0; at < PEEK(rt_heap_extent);) {
    const struct heap_run run = run_of(at, heap.records[at / SLAB]);
    at += run.size;
    blocks += run.blocks;
  }
  for (unsigned size_class = 0; size_class < CLASSES; size_class++)
    blocks -= heap.free[size_class].count;
  return blocks;
}

void* rt_root(size_t size) {
  spin_lock(&heap.lock);
  if (heap.root_size == 0 && size != 0 && size <= heap.size) carve(round_up(size, PAGE) | ROOT);
  const bool fits = heap.root_size != 0 && size <= heap.root_size;
  spin_unlock(&heap.lock);
  return fits ? (void*)(HEAP_BASE + heap.root) : NULL;
}

size_t rt_root_size(void) { return heap.root_size; }

static block_list* own_list(struct thread_heap* own, uint64_t block_size) {
  if (UNLIKELY(!own->free)) own->free = rt_memory(CLASSES * sizeof *own->free);
  return &own->free[class_of(block_size)];
}

static void trade(block_list* to, block_list* from, uint64_t block_size) {
  const size_t count = least(from->count, most(TRADE_BYTES / block_size, 1));
  from->count -= count;
  for (size_t i = 0; i < count; i++) PUSH(*to, from->at[from->count + i]);
}

static void refill(block_list* list, uint64_t block_size) {
  spin_lock(&heap.lock);
  trade(list, &heap.free[class_of(block_size)], block_size);
  const struct heap_run run = list->count ? (struct heap_run){0} : carve(block_size);
  spin_unlock(&heap.lock);
  for (uint64_t i = run.blocks; i-- > 0;) PUSH(*list, (run.start + i * block_size) / LINE);
}

/* Returns whether the block was in use. What is not a block never is. */
static bool mark(uint64_t block, bool in_use) {
  const struct slab slab = heap.slabs[block / SLAB];
  if (slab.block_lines == 0) return false;
  const struct heap_run run = run_of(slab.first * SLAB, slab.block_lines * LINE);
  const uint64_t number = (block - run.start) / run.block_size;
  if (number >= run.blocks || block != run.start + number * run.block_size) return false;
  return heap.keeper->mark(block, run.states + number, in_use);
}

void* rt_alloc(size_t size) {
  if (size > heap.size) return NULL;
  struct thread_heap* own = &heap.threads[thread_slot()];
  const uint64_t block_size = block_size_for(size);
  block_list* list = own_list(own, block_size);
  if (list->count == 0) refill(list, block_size);
  if (list->count == 0) return NULL;
  const uint32_t line = list->at[--list->count];
  PUSH(own->taken, line);
  mark(line * LINE, true);
  return (void*)(HEAP_BASE + line * LINE);
}

void rt_free(void* logical) {
  if (!logical) return;
  const uint64_t block = heap_offset(logical, 1);
  if (!mark(block, false)) host_die("rt_free of %p, which is not an allocated block", logical);
  struct thread_heap* own = &heap.threads[thread_slot()];
  PUSH(own->freed, block / LINE);
}

static void finish(struct thread_heap* own, const block_list* returned) {
  for (size_t i = 0; i < returned->count; i++) {
    const uint32_t line = returned->at[i];
    const uint64_t block_size = heap.slabs[line * LINE / SLAB].block_lines * LINE;
    block_list* list = own_list(own, block_size);
    PUSH(*list, line);
    if (list->count * block_size <= SLAB + TRADE_BYTES) continue;
    spin_lock(&heap.lock);
    trade(&heap.free[class_of(block_size)], list, block_size);
    spin_unlock(&heap.lock);
  }
  own->taken.count = own->freed.count = 0;
}

void rt_heap_committed(void) {
  struct thread_heap* own = &heap.threads[thread_slot()];
  finish(own, &own->freed);
}

void rt_heap_aborted(void) {
  struct thread_heap* own = &heap.threads[thread_slot()];
  finish(own, &own->taken);
}

void rt_heap_refuse(const void* logical, size_t size) {
  host_die("the %zu bytes at %p are not in the pool", size, logical);
}
