/* Snapshots and commits. */
#include <inttypes.h>

#include "runtime.h"
#include "snapshots.h"
#include "state.h"

/* Of the line collector, after which a commit gives up on a full table. */
#define MOST_PASSES 1000
/* Between them, threads owe the shared count of entries about one part in this many. */
#define COUNT_ERROR 64
/* And the count of logged bytes about this share of a checkpoint's. */
#define LOGGED_ERROR 8

void rt_begin(void) {
  struct recow_thread* own = own_thread();
  require_no_transaction(own->open);
  own->open = true;
  if (takes_snapshots()) own->stamp = epoch_enter(&own->snapshot);
}

static uint64_t tracked_mask(const struct entry* entry) {
  uint64_t mask = 0;
  for (unsigned i = 0; i < tracked_in(entry->shape); i++) mask |= bit(entry->lines[i] % PAGE_LINES);
  return mask;
}

static bool needs_frame(const struct entry* entry, uint64_t lines) {
  return !is_paged(entry->shape) && count_bits(tracked_mask(entry) | lines) > recow.tracked;
}

/* The most that a commit can take of each ring. */
struct needs {
  uint64_t ring, log;
};

static void require_at_most(uint64_t needed, uint64_t limit, const char* what, const char* key) {
  if (UNLIKELY(needed > limit))
    host_die("a transaction needs %" PRIu64 " %s, and may have %" PRIu64 ": raise %s", needed, what,
             limit, key);
}

static struct needs needs_of(const struct write_set* set) {
  struct needs needs = {.log = record_size(set->pages.count * recow.table.stride / 8)};
  uint64_t frames = 0;
  for (size_t i = 0; i < set->pages.count; i++) {
    const unsigned lines = count_bits(set->pages.at[i].lines);
    if (lines <= recow.tracked)
      needs.ring += lines * LINE;
    else
      frames++;
  }
  require_at_most(set->pages.count, recow.table.slots / 4, "entries", "recow.threshold");
  require_at_most(frames, recow.spares, "spare pages", "recow.spare_percent");
  require_at_most(needs.ring, recow.ring.capacity / 2, "bytes of the ring", "recow.ring_size");
  require_at_most(needs.log, recow.log.capacity / 2, "bytes of the log", "recow.log_size");
  return needs;
}

enum obstacle { NONE, CLOSED_CHUNK, HELD, CONFLICT, FULL_LOG, FULL_RING, FULL_TABLE, NO_FRAMES };

/* Locks the pages in order, and gathers the room that their lines need. */
static enum obstacle prepare(struct recow_thread* own, struct needs needs, bool optimistic) {
  if (!ring_reserve(&recow.log, &own->log, needs.log, 0)) return FULL_LOG;
  if (needs.ring && !ring_reserve(&recow.ring, &own->ring, needs.ring, 0)) return FULL_RING;
  own->frames.count = 0;
  for (size_t i = 0; i < own->set.pages.count; i++) {
    const struct written_page* page = &own->set.pages.at[i];
    struct change change;
    enum locking locking;
    for (unsigned turns = 0;; relax(&turns)) {
      locking =
          recow_lock_page(&recow.table, page->page, recow.kernel_frames, &change, &own->inserted);
      if (locking != ENTRY_HELD || optimistic) break;
    }
    if (locking != ENTRY_LOCKED) return locking == ENTRY_HELD ? HELD : FULL_TABLE;
    PUSH(own->changes, change);
    if (optimistic && change.version > own->stamp) return CONFLICT;
    own->frames.count += needs_frame(change.entry, page->lines);
  }
  /* Whoever raises a floor then goes through the table. Either it meets these locks, or this sees
   * the new floor. */
  if (!ring_holds(&recow.log, &own->log) || (needs.ring && !ring_holds(&recow.ring, &own->ring)))
    return CLOSED_CHUNK;
  RESERVE(own->frames, own->frames.count);
  return !own->frames.count || take_frames(own->frames.at, own->frames.count) ? NONE : NO_FRAMES;
}

static void count_entries(struct recow_thread* own) {
  const uint64_t entries = least(add_entries(own->inserted), least(recow.threshold, recow.spares));
  own->may_owe = entries / COUNT_ERROR / PEEK(rt_slots_used);
  own->inserted = 0;
}

/* The thread gives its snapshot up, since collectors wait for snapshots. */
static void make_room(struct recow_thread* own, enum obstacle obstacle) {
  epoch_leave(&own->snapshot);
  count_entries(own);
  host_count(recow.stats.stalls, 1);
  if (obstacle == FULL_LOG) recow_checkpoint(true);
  /* Without their tracked lines, fewer of its pages need a frame. */
  const bool too_many = obstacle == NO_FRAMES && own->frames.count > recow.spares / 2;
  recow_await_room(obstacle == FULL_TABLE || obstacle == FULL_RING || too_many,
                   obstacle == FULL_TABLE || obstacle == NO_FRAMES);
  epoch_enter(&own->snapshot);
}

static void write_lines(char* to, const char* from, unsigned lines) {
  stream_lines_unless(recow.faults.drop_flush, to, from, lines);
}

static void write_to_ring(struct recow_thread* own, struct entry* next, const struct entry* entry,
                          const struct written_page* page) {
  unsigned count = 0;
  for (unsigned i = 0; i < tracked_in(entry->shape); i++)
    if (!(page->lines & bit(entry->lines[i] % PAGE_LINES))) next->lines[count++] = entry->lines[i];
  for (uint64_t lines = page->lines; lines; lines &= lines - 1) {
    char* place = cursor_advance(&own->ring, LINE);
    write_lines(place, page->buffer->bytes + lowest_bit(lines) * LINE, 1);
    next->lines[count++] = (place - recow.ring.base) / LINE * PAGE_LINES + lowest_bit(lines);
  }
  next->shape = count | count_bits(page->lines) << WRITTEN_SHIFT;
  host_count(recow.stats.ring_lines, count_bits(page->lines));
  if (entry->shape == 0) host_count(recow.stats.line_entries, 1);
}

/* The tracked lines that the commit leaves alone move to the new page. Returns them. */
static uint64_t promote(const struct entry* entry, uint32_t destination, uint64_t written) {
  for (unsigned i = 0; i < tracked_in(entry->shape); i++) {
    const unsigned line = entry->lines[i] % PAGE_LINES;
    if (written & bit(line)) continue;
    host_attribute_next(frame_line(destination, line), LINE, HOST_CONSOLIDATION);
    write_lines(frame_line(destination, line), ring_line(entry->lines[i]), 1);
  }
  host_count(entry->shape ? recow.stats.promotions : recow.stats.page_entries, 1);
  return tracked_mask(entry) & ~written;
}

/* A page's lines are written again and again, so both sides of a hot one are worth caching. */
static void write_to_frame(uint32_t frame, const struct written_page* page, uint64_t lines) {
  while (lines) {
    const unsigned first = lowest_bit(lines), count = run_length(lines, first);
    char* to = frame_line(frame, first);
    if (count >= recow.streamed_run) {
      write_lines(to, page->buffer->bytes + first * LINE, count);
    } else {
      copy_bytes(to, page->buffer->bytes + first * LINE, count * LINE);
      if (!recow.faults.drop_flush) host_flush(to, count * LINE);
    }
    lines &= ~bits(first, count);
  }
}

static void write_to_pages(struct recow_thread* own, struct entry* next, const struct entry* entry,
                           const struct written_page* page) {
  uint64_t bitmap;
  if (is_paged(entry->shape)) {
    next->shape = entry->shape;
    bitmap = entry->bitmap;
  } else {
    next->shape = PAGED | own->frames.at[--own->frames.count];
    bitmap = promote(entry, destination_of(next->shape), page->lines);
    if (tracked_mask(entry) & page->lines) next->age = 0;
  }
  write_to_frame(destination_of(next->shape), page, page->lines & ~bitmap);
  write_to_frame(entry->source, page, page->lines & bitmap);
  next->bitmap = bitmap ^ page->lines;
  next->flipped = page->lines;
  host_count(recow.stats.page_lines, count_bits(page->lines));
}

/* Writes the page's lines out of place, and drafts the entry that will point to them. */
static void write_page(struct recow_thread* own, const struct written_page* page,
                       struct change change, uint64_t stamp) {
  const struct entry* entry = change.entry;
  for (uint64_t lines = page->partial; lines; lines &= lines - 1)
    rt_set_complete(page, lowest_bit(lines), locate(entry, lowest_bit(lines), false).start);
  struct entry next;
  next.page = entry->page;
  next.source = entry->source;
  next.age = least(stamp - change.version, UINT32_MAX);
  next.bitmap = next.flipped = 0;
  if (is_paged(entry->shape) || needs_frame(entry, page->lines)) {
    write_to_pages(own, &next, entry, page);
  } else {
    if (recow.tracked > 4) memset(next.lines, 0, sizeof next.lines);
    write_to_ring(own, &next, entry, page);
  }
  draft_entry(&own->draft, &next, stamp);
}

static void write_and_publish(struct recow_thread* own) {
  uint64_t stamp = stamp_now();
  for (size_t i = 0; i < own->changes.count; i++)
    stamp = most(stamp, own->changes.at[i].version + 1);
  draft_begin(&own->draft);
  for (size_t i = 0; i < own->changes.count; i++)
    write_page(own, &own->set.pages.at[i], own->changes.at[i], stamp);
  const uint64_t size = draft_size(&own->draft);
  const void* record = rt_draft_seal(&own->draft, own->log.next);
  if (!recow.faults.drop_fence) host_fence();
  stream_lines(cursor_advance(&own->log, size), record, size / LINE);
  if (!recow.faults.drop_commit_fence) host_fence();

  const char* drafted = (const char*)(own->draft.words.at + 1);
  for (size_t i = 0; i < own->changes.count; i++) {
    const struct entry* next = (const struct entry*)drafted;
    publish(own->changes.at[i].entry, next, stamp);
    drafted += entry_size(tracked_in(next->shape));
  }
  own->changes.count = 0;
  own->logged += size;
  own->stamp = stamp;
}

static void unlock_pages(struct recow_thread* own) {
  for (size_t i = 0; i < own->changes.count; i++) unlock_as(own->changes.at[i].entry, USER);
  own->changes.count = 0;
}

static bool commit_writes(struct recow_thread* own, bool optimistic) {
  /* An insertion relies on its bucket's entries not being recycled again and again meanwhile. */
  if (!takes_snapshots()) epoch_enter(&own->snapshot);
  rt_set_sort(&own->set);
  const struct needs needs = needs_of(&own->set);
  uint64_t give_up_at = 0;
  for (enum obstacle obstacle; (obstacle = prepare(own, needs, optimistic)) != NONE;) {
    unlock_pages(own);
    if (obstacle == CLOSED_CHUNK) continue;
    if (obstacle == FULL_TABLE) {
      const uint64_t passes = PEEK(recow.collectors[LINE_FORMAT].passes);
      if (!give_up_at) give_up_at = passes + MOST_PASSES;
      if (passes >= give_up_at)
        host_die("a transaction's pages do not fit in the metadata table: raise recow.threshold");
    }
    if (obstacle == HELD || obstacle == CONFLICT)
      host_count(obstacle == HELD ? recow.stats.held : recow.stats.conflicts, 1);
    else
      make_room(own, obstacle);
    if (optimistic) return false;
  }
  host_tx_decided();
  write_and_publish(own);
  rt_heap_committed();
  return true;
}

static void close_transaction(struct recow_thread* own) {
  epoch_leave(&own->snapshot);
  own->open = false;
  set_clear(&own->set);
}

static bool commit(bool optimistic) {
  struct recow_thread* own = own_thread();
  if (optimistic)
    require_snapshot(&own->snapshot, "rt_try_commit");
  else
    require_transaction(own->open, "rt_commit");
  if (own->set.pages.count == 0) {
    epoch_leave(&own->snapshot);
    own->open = false;
    return true;
  }
  const uint64_t chunks = own->ring.end + own->log.end;
  if (!commit_writes(own, optimistic)) return false;
  close_transaction(own);

  bool control = own->ring.end + own->log.end != chunks;
  if (own->inserted > own->may_owe) {
    count_entries(own);
    control = true;
  }
  if (recow.checkpoint_bytes &&
      own->logged * LOGGED_ERROR * PEEK(rt_slots_used) >= recow.checkpoint_bytes) {
    atomic_fetch_add(&recow.logged, own->logged);
    own->logged = 0;
    control = true;
  }
  if (control) recow_control();
  return true;
}

void rt_commit(void) { commit(false); }

bool rt_try_commit(void) {
  host_tx_committing();
  if (commit(true)) {
    host_tx_acknowledged();
    return true;
  }
  rt_abort();
  return false;
}

void rt_abort(void) {
  struct recow_thread* own = own_thread();
  require_transaction(own->open, "rt_abort");
  close_transaction(own);
  rt_heap_aborted();
  host_tx_dropped();
}

uint64_t rt_last_stamp(void) { return own_thread()->stamp; }
