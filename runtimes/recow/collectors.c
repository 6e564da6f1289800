/* The two collectors, one for each format, and the Metadata Scale Controller that wakes them.
 *
 * A merge writes only where no committed line is, and leaves the page's contents as they were. So
 * its record can wait for the end of the batch, and nothing is reused until that is durable. */
#include "state.h"

/* A group is locked together, so that its misses overlap and it shares a fence. Writers of its
 * pages wait, so it is small. */
#define GROUP_ENTRIES 16
#define GROUP_LINES 64

static void move_lines(char* to, const char* from, unsigned lines) {
  host_attribute_next(to, lines * LINE, HOST_CONSOLIDATION);
  stream_lines_unless(recow.faults.drop_merge_flush, to, from, lines);
  host_count(recow.stats.merged_lines, lines);
}

static bool destination_wins(const struct entry* entry) {
  return is_paged(entry->shape) && count_bits(entry->bitmap) > PAGE_LINES / 2;
}

uint32_t recow_merge(const struct entry* entry, bool may_remap) {
  if (!is_paged(entry->shape)) {
    for (unsigned i = 0; i < tracked_in(entry->shape); i++)
      move_lines(frame_line(entry->source, entry->lines[i] % PAGE_LINES),
                 ring_line(entry->lines[i]), 1);
    return entry->source;
  }
  const bool remaps = may_remap && destination_wins(entry);
  const uint32_t winner = remaps ? destination_of(entry->shape) : entry->source;
  const uint32_t loser = remaps ? entry->source : destination_of(entry->shape);
  for (uint64_t lines = remaps ? ~entry->bitmap : entry->bitmap; lines;) {
    const unsigned first = lowest_bit(lines), count = run_length(lines, first);
    move_lines(frame_line(winner, first), frame_line(loser, first), count);
    lines &= ~bits(first, count);
  }
  return winner;
}

/* Starts to fetch the lines that a merge will copy, and counts them. */
static unsigned fetch_lines(const struct entry* entry) {
  if (!is_paged(entry->shape)) {
    for (unsigned i = 0; i < tracked_in(entry->shape); i++)
      __builtin_prefetch(ring_line(entry->lines[i]));
    return tracked_in(entry->shape);
  }
  const bool remaps = !recow.migrates && destination_wins(entry);
  const uint32_t loser = remaps ? entry->source : destination_of(entry->shape);
  const uint64_t lines = remaps ? ~entry->bitmap : entry->bitmap;
  for (uint64_t left = lines; left; left &= left - 1)
    __builtin_prefetch(frame_line(loser, lowest_bit(left)));
  return count_bits(lines);
}

/* Merges the locked entries from `first` to the end of the batch, and takes them from the user. */
static void merge_group(struct collector* collector, size_t first) {
  const size_t count = collector->batch.count - first;
  if (count == 0) return;
  struct entry** group = collector->batch.at + first;
  const uint64_t now = stamp_now();
  uint32_t winners[GROUP_ENTRIES];
  for (size_t i = 0; i < count; i++) winners[i] = recow_merge(group[i], !recow.migrates);
  host_fence();
  for (size_t i = 0; i < count; i++) {
    struct entry* entry = group[i];
    struct entry merged;
    memset(&merged, 0, entry_size(0));
    merged.page = entry->page;
    merged.source = winners[i];
    draft_entry(&collector->draft, &merged, most(now, entry_version(entry) + 1));
    if (winners[i] == entry->source) {
      if (is_paged(entry->shape)) PUSH(collector->freed, destination_of(entry->shape));
      unlock_as(entry, PRE_RECYCLE);
    } else {
      PUSH(collector->freed, entry->source);
      PUSH(collector->moves, (struct obj_move){entry->page, winners[i]});
      entry->bitmap = ~(uint64_t)0;
      unlock_as(entry, SHARED);
    }
  }
}

static bool is_candidate(struct entry* entry, enum format format) {
  return state_of(PEEK(entry->word)) == USER && is_paged(entry->shape) == (format == PAGE_FORMAT);
}

/* False once the walk is over. */
static bool merge_batch(struct collector* collector, enum format format, struct walk* walk) {
  size_t first = 0;
  unsigned lines = 0, turns = 0;
  struct entry* entry = recow_walk(&recow.table, walk);
  while (entry) {
    if (is_candidate(entry, format)) {
      const bool locked = try_lock(entry);
      if (locked && is_candidate(entry, format)) {
        PUSH(collector->batch, entry);
        lines += fetch_lines(entry);
      } else if (locked) {
        unlock_as(entry, USER);
      }
      /* It never waits with a lock, since it does not take them in the writers' order. */
      if (!locked || lines >= GROUP_LINES || collector->batch.count - first == GROUP_ENTRIES) {
        merge_group(collector, first);
        first = collector->batch.count;
        lines = 0;
      }
      if (!locked) {
        relax(&turns);
        continue;
      }
      if (collector->batch.count == recow.batch) break;
    }
    entry = recow_walk(&recow.table, walk);
  }
  merge_group(collector, first);
  return entry != NULL;
}

static void remap_batch(struct collector* collector) {
  recow_remap(collector->moves.at, collector->moves.count);
  host_count(recow.stats.remaps, 1);
  host_count(recow.stats.remapped_pages, collector->moves.count);
  for (size_t i = 0; i < collector->batch.count; i++) {
    struct entry* entry = collector->batch.at[i];
    if (state_of(PEEK(entry->word)) == PRE_RECYCLE) continue;
    if (state_of(atomic_exchange(&entry->word, word_of(PRE_RECYCLE, entry_version(entry)))) ==
        KERNEL)
      host_count(recow.stats.handovers, 1);
  }
}

static void retire_batch(struct collector* collector, enum format format) {
  if (collector->batch.count == 0) return;
  log_append(&collector->log, &collector->draft, false);
  host_fence();
  atomic_fetch_add(&recow.logged, draft_size(&collector->draft));
  if (collector->moves.count) remap_batch(collector);
  epochs_wait(&recow.threads->snapshot, sizeof *recow.threads);
  for (size_t i = 0; i < collector->batch.count; i++)
    recow_recycle(&recow.table, collector->batch.at[i]);
  for (size_t i = 0; i < collector->freed.count; i++) give_frame(collector->freed.at[i]);
  add_entries(-(int64_t)collector->batch.count);
  POST(collector->batches, PEEK(collector->batches) + 1);
  host_count(recow.stats.collected[format], collector->batch.count);
  collector->batch.count = collector->freed.count = collector->moves.count = 0;
}

static uint64_t batch_record_size(void) { return record_size(recow.batch * entry_size(0) / 8); }

/* The caller holds the collector's lock, which this lets go while the log is compacted. */
static void pass(struct collector* collector, enum format format) {
  const uint64_t floor = format == LINE_FORMAT ? ring_raise_floor(&recow.ring) : 0;
  struct walk walk = {0};
  for (bool more = true; more;) {
    if (worker_stopping(&collector->worker)) return;
    while (!ring_reserve(&recow.log, &collector->log, batch_record_size(), 0)) {
      pthread_mutex_unlock(&collector->running);
      recow_checkpoint(true);
      pthread_mutex_lock(&collector->running);
    }
    draft_begin(&collector->draft);
    more = merge_batch(collector, format, &walk);
    retire_batch(collector, format);
  }
  /* Every entry that pointed below the floor has been merged, or has moved to a page. */
  if (floor > PEEK(recow.ring.tail)) POST(recow.ring.tail, floor);
  POST(collector->passes, PEEK(collector->passes) + 1);
  host_count(recow.stats.passes[format], 1);
}

void recow_collect(enum format format) {
  struct collector* collector = &recow.collectors[format];
  pthread_mutex_lock(&collector->running);
  pass(collector, format);
  pthread_mutex_unlock(&collector->running);
}

static uint64_t batches_retired(void) {
  return PEEK(recow.collectors[LINE_FORMAT].batches) + PEEK(recow.collectors[PAGE_FORMAT].batches);
}

void recow_await_room(bool lines, bool pages) {
  struct worker* of_lines = &recow.collectors[LINE_FORMAT].worker;
  struct worker* of_pages = &recow.collectors[PAGE_FORMAT].worker;
  const uint64_t retired = batches_retired();
  if (pages) rt_worker_ask(of_pages, COLLECT);
  if (lines) rt_worker_ask(of_lines, COLLECT);
  unsigned turns = 0;
  while (batches_retired() == retired &&
         ((lines && worker_has(of_lines, COLLECT)) || (pages && worker_has(of_pages, COLLECT))))
    relax(&turns);
}

void recow_control(void) {
  struct worker* lines = &recow.collectors[LINE_FORMAT].worker;
  struct worker* pages = &recow.collectors[PAGE_FORMAT].worker;
  const int64_t entries = PEEK(recow.entries);
  const uint64_t paged = recow.spares - least(free_frames(), recow.spares);
  /* Entries of lines alone may keep the table over the threshold, so it waits for a batch. */
  const bool over =
      entries >= (int64_t)recow.threshold && paged >= least(recow.batch, (recow.threshold + 1) / 2);
  /* From half full on, probing grows dear, and a pass must end before a neighbourhood fills.
   * If most entries are of pages, those make the room. */
  const bool full = entries - (int64_t)paged >= (int64_t)recow.table.slots / 4 &&
                    entries >= (int64_t)recow.table.slots / 2;
  if (over || paged > recow.spares / 2) rt_worker_ask(pages, COLLECT);
  if (full || ring_used(&recow.ring) > recow.ring.capacity / 8 * 7) rt_worker_ask(lines, COLLECT);
  if (recow_checkpoint_is_due()) rt_worker_ask(pages, CHECKPOINT);
}
