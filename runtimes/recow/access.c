/* Reads and writes, the allocator's too. */
#include "runtime.h"
#include "snapshots.h"
#include "state.h"

enum outcome { DONE, AGAIN, GONE };

/* The range lies within a page. */
static inline enum outcome read_found(const struct lookup* found, bool before, char* to,
                                      uint64_t offset, size_t size) {
  if (!found->readable) {
    copy_bytes(to, (const char*)HEAP_BASE + offset, size);
    return DONE;
  }
  for (size_t done = 0, part; done < size; done += part) {
    const unsigned start = (offset + done) % PAGE;
    const struct stretch stretch = locate(found->readable, start / LINE, before);
    if (!unchanged(found->readable, found->word)) return AGAIN;
    if (!stretch.start) return GONE;
    part = least(size - done, stretch.lines * LINE - start % LINE);
    copy_bytes(to + done, stretch.start + start % LINE, part);
  }
  return unchanged(found->readable, found->word) ? DONE : AGAIN;
}

static void read_committed(char* to, uint64_t offset, size_t size) {
  for (size_t done = 0; done < size;) {
    const size_t part = least(size - done, PAGE - (offset + done) % PAGE);
    const struct lookup found = look_up(&recow.table, (offset + done) / PAGE);
    if (read_found(&found, false, to + done, offset + done, part) == DONE) done += part;
  }
}

static __attribute__((noinline)) void read_newest(void* to, uint64_t offset, size_t size) {
  read_committed(to, offset, size);
  const struct write_set* set = &own_thread()->set;
  if (set->pages.count) rt_set_overlay(set, to, offset, size);
}

static inline __attribute__((always_inline)) bool read_line(struct entry* entry, uint64_t word,
                                                            void* to, uint64_t offset,
                                                            size_t size) {
  const char* line = locate(entry, offset % PAGE / LINE, false).start;
  if (!unchanged(entry, word)) return false;
  copy_short(to, line + offset % LINE, size);
  return unchanged(entry, word);
}

/* The usual read, within a line, of a page with no entry or with the user's. False for any other.
 */
static inline bool read_quickly(void* to, uint64_t offset, size_t size) {
  const unsigned slot = rt_slot_plus_one;
  if (offset % LINE + size > LINE || !slot || set_may_have(&recow.threads[slot - 1].set, offset))
    return false;
  const uint64_t page = offset / PAGE, home = home_slot(&recow.table, page);
  for (uint32_t near = PEEK(recow.table.buckets[home]) & BUCKET_MASK; near; near &= near - 1) {
    struct entry* entry = entry_at(&recow.table, home + lowest_bit(near));
    const uint64_t word = PEEK(entry->word);
    if (entry->page != page) continue;
    if ((word & (STATE_MASK | PUBLISHING)) != USER || !version_of(word)) return false;
    return read_line(entry, word, to, offset, size);
  }
  copy_short(to, (const char*)HEAP_BASE + offset, size);
  return true;
}

void rt_read(void* to, const void* logical, size_t size) {
  const uint64_t offset = heap_offset(logical, size);
  if (!read_quickly(to, offset, size)) read_newest(to, offset, size);
}

/* A lock's holder may have a stamp below the snapshot, and may be overwriting the version before.
 * No entry newer than the snapshot can be recycled meanwhile, so none comes and goes unseen. */
static enum outcome read_as_of(uint64_t snapshot, char* to, uint64_t offset, size_t size) {
  const struct lookup found = look_up(&recow.table, offset / PAGE);
  if (found.locked) return AGAIN;
  const bool before = found.newest > snapshot;
  if (before && (state_of(found.word) != USER || found.newest - found.readable->age > snapshot))
    return GONE;
  const enum outcome outcome = read_found(&found, before, to, offset, size);
  const struct lookup after = look_up(&recow.table, offset / PAGE);
  return after.locked || after.newest > found.newest || after.word != found.word ? AGAIN : outcome;
}

/* As read_quickly, of a page that nobody holds or has written since the snapshot. */
static inline bool read_quickly_as_of(uint64_t snapshot, void* to, uint64_t offset, size_t size) {
  const uint64_t page = offset / PAGE, home = home_slot(&recow.table, page);
  const uint32_t bucket = PEEK(recow.table.buckets[home]);
  for (uint32_t near = bucket & BUCKET_MASK; near; near &= near - 1) {
    struct entry* entry = entry_at(&recow.table, home + lowest_bit(near));
    const uint64_t word = PEEK(entry->word);
    if (entry->page != page) continue;
    if ((word & (STATE_MASK | LOCKED | PUBLISHING)) != USER || !version_of(word) ||
        version_of(word) > snapshot)
      return false;
    return read_line(entry, word, to, offset, size);
  }
  copy_short(to, (const char*)HEAP_BASE + offset, size);
  atomic_thread_fence(memory_order_acquire);
  return PEEK(recow.table.buckets[home]) == bucket;
}

static __attribute__((noinline)) bool read_pages_as_of(struct recow_thread* own, uint64_t snapshot,
                                                       void* to, uint64_t offset, size_t size) {
  unsigned turns = 0;
  for (size_t done = 0, part; done < size; done += part) {
    part = least(size - done, PAGE - (offset + done) % PAGE);
    enum outcome outcome;
    while ((outcome = read_as_of(snapshot, (char*)to + done, offset + done, part)) == AGAIN)
      relax(&turns);
    if (outcome == GONE) {
      host_count(recow.stats.gone, 1);
      rt_abort();
      return false;
    }
  }
  if (own->set.pages.count) rt_set_overlay(&own->set, to, offset, size);
  return true;
}

bool rt_snapshot_read(void* to, const void* logical, size_t size) {
  struct recow_thread* own = own_thread();
  const uint64_t snapshot = require_snapshot(&own->snapshot, "rt_snapshot_read");
  const uint64_t offset = heap_offset(logical, size);
  return (offset % LINE + size <= LINE && !set_may_have(&own->set, offset) &&
          read_quickly_as_of(snapshot, to, offset, size)) ||
         read_pages_as_of(own, snapshot, to, offset, size);
}

void rt_write(void* logical, const void* from, size_t size) {
  struct recow_thread* own = own_thread();
  require_transaction(own->open, "rt_write");
  rt_set_write(&own->set, heap_offset(logical, size), from, size);
}

static bool mark_block(uint64_t block, uint64_t state, bool in_use) {
  (void)block;
  struct recow_thread* own = own_thread();
  require_transaction(own->open, in_use ? "rt_alloc" : "rt_free");
  bool was = false;
  if (!in_use) read_newest(&was, state, 1);
  rt_set_write(&own->set, state, &in_use, 1);
  return was;
}

static void recall_blocks(const struct heap_run* run, uint8_t* in_use) {
  read_committed((char*)in_use, run->states, run->blocks);
}

const struct heap_keeper recow_keeper = {.mark = mark_block, .recall = recall_blocks};
