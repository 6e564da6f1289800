/* Reads, writes and commits. */
#include "runtime.h"
#include "specpmt.h"

/* A commit gives up when reclamation has been round the log this often for it. */
#define MOST_LAPS 4

/* The bytes are read at commit, so a range that is written again is logged once. */
static void note_range(struct specpmt_thread* own, uint64_t offset, uint64_t size) {
  const uint32_t known = own->seen.count;
  if (index_add(&own->seen, range_of(offset, size)) < known) return;
  if (own->ranges.count) {
    uint64_t* last = &own->ranges.at[own->ranges.count - 1];
    const uint64_t start = range_offset(*last), end = start + range_size(*last);
    if (offset <= end && offset + size >= start && end - start < LONGEST_RANGE) {
      *last = range_of(least(start, offset), most(end, offset + size) - least(start, offset));
      return;
    }
  }
  PUSH(own->ranges, range_of(offset, size));
}

static void write_in_place(uint64_t offset, const void* from, size_t size, const char* call) {
  struct specpmt_thread* own = own_thread();
  require_transaction(own->open, call);
  __builtin_prefetch(&specpmt.newest[offset / LINE]);
  copy_bytes(specpmt.data + offset, from, size);
  for (size_t done = 0; done < size; done += LONGEST_RANGE)
    note_range(own, offset + done, least(size - done, LONGEST_RANGE));
}

void rt_begin(void) {
  struct specpmt_thread* own = own_thread();
  require_no_transaction(own->open);
  own->open = true;
}

void rt_read(void* to, const void* logical, size_t size) {
  copy_bytes(to, specpmt.data + heap_offset(logical, size), size);
}

void rt_write(void* logical, const void* from, size_t size) {
  write_in_place(heap_offset(logical, size), from, size, "rt_write");
}

/* Returns the commit's stamp, with room that reclamation will not pass until the epoch ends. */
static uint64_t start_logging(struct specpmt_thread* own, uint64_t size) {
  const uint64_t tail = PEEK(specpmt.log.tail);
  for (unsigned turns = 0;; relax(&turns)) {
    const uint64_t stamp = epoch_enter(&own->logging);
    const bool empty = ring_used(&specpmt.log) == 0;
    if (ring_reserve(&specpmt.log, &own->cursor, size, specpmt_headroom())) return stamp;
    epoch_leave(&own->logging);
    if (turns == 0) host_count(specpmt.stats.stalls, 1);
    if (empty || PEEK(specpmt.log.tail) - tail > MOST_LAPS * specpmt_headroom())
      host_die("SpecPMT's log is full of records that it needs: raise specpmt.log_ratio");
    specpmt_reclaim_chunk(own);
  }
}

static void log_writes(struct specpmt_thread* own) {
  draft_begin(&own->draft);
  draft_add(&own->draft, 1);
  for (size_t i = 0; i < own->ranges.count; i++)
    draft_entry(&own->draft, own->ranges.at[i], specpmt.data + range_offset(own->ranges.at[i]));
  const uint64_t size = draft_size(&own->draft), stamp = start_logging(own, size);
  own->draft.words.at[1] = stamp;
  log_append(&own->cursor, &own->draft, specpmt.faults.drop_flush);
  /* Reclamation finds no record that follows a long one in its last chunk, once it has passed. */
  if (size > specpmt.log.chunk) own->cursor.end = own->cursor.next;
  if (!specpmt.faults.drop_fence) host_fence();
  for (size_t i = 0; i < own->ranges.count; i++) specpmt_cover(own, own->ranges.at[i], stamp);
  epoch_leave(&own->logging);

  own->ranges.count = 0;
  index_clear(&own->seen);
  rt_heap_committed();
  own->logged += size;
  host_count(specpmt.stats.appended, size);
  specpmt_control(own);
}

void rt_commit(void) {
  struct specpmt_thread* own = own_thread();
  require_transaction(own->open, "rt_commit");
  if (own->ranges.count) log_writes(own);
  own->open = false;
}

static bool mark_block(uint64_t block, uint64_t state, bool in_use) {
  (void)block;
  const bool was = specpmt.data[state];
  write_in_place(state, &in_use, 1, in_use ? "rt_alloc" : "rt_free");
  return was;
}

static void recall_blocks(const struct heap_run* run, uint8_t* in_use) {
  copy_bytes(in_use, specpmt.data + run->states, run->blocks);
}

const struct heap_keeper specpmt_keeper = {.mark = mark_block, .recall = recall_blocks};

static bool mark_only_in_use(uint64_t block, uint64_t state, bool in_use) {
  return !in_use || mark_block(block, state, in_use);
}

const struct heap_keeper specpmt_leaking_keeper = {.mark = mark_only_in_use,
                                                   .recall = recall_blocks};
