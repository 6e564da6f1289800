/* ReCoW, after Wei et al., "ReCoW: Kernel-User Collaborative Copy-on-Write Transactions for
 * Persistent Memory via Address Remapping".
 *
 * Reads go to the view, a read-only mapping at the logical addresses, unless the page has an entry.
 * Writes go through a second mapping, to wherever the line's committed bytes are not. A log record
 * holds each entry whole, with the page's frame, so the newest one is all that recovery needs. */
#ifndef RUNTIMES_RECOW_STATE_H
#define RUNTIMES_RECOW_STATE_H

#include "common/epoch.h"
#include "common/heap.h"
#include "common/ring.h"
#include "common/worker.h"
#include "common/write_set.h"
#include "metadata.h"
#include "obj_abi.h"

struct recow_thread {
  struct epoch snapshot;
  bool open;
  uint64_t stamp;             /* Of its last transaction. */
  unsigned inserted, may_owe; /* Entries that the shared count does not have yet. */
  uint64_t logged;            /* Likewise, bytes of records. */
  struct write_set set;
  VECTOR(struct change) changes; /* One for each page of the set. */
  VECTOR(uint32_t) frames;
  struct cursor ring, log;
  struct draft draft;
};

enum format { LINE_FORMAT, PAGE_FORMAT, FORMATS };
enum job { COLLECT = 1, CHECKPOINT = 2 };

struct collector {
  struct worker worker;
  pthread_mutex_t running; /* A checkpoint holds both collectors'. */
  _Atomic uint64_t passes, batches;
  VECTOR(struct entry*) batch;
  VECTOR(uint32_t) freed;
  VECTOR(struct obj_move) moves;
  struct cursor log;
  struct draft draft;
};

/* The free frames, first in and first out. Any thread takes, and one at a time gives. */
struct frame_queue {
  uint32_t* frames;
  uint64_t mask;
  _Alignas(LINE) _Atomic uint64_t taken;
  _Atomic uint64_t given;
};

struct recow_anchor {
  uint64_t directory; /* Names the log's base and the checkpoint. */
  uint64_t log_limit;
};

/* Two of each kind, written in turn. */
enum image { BASE_IMAGE, CHECKPOINT_IMAGE };

extern struct recow {
  struct table table;
  char* frames;
  uint32_t* kernel_frames; /* The table of obj_map. */
  struct recow_thread* threads;
  uint64_t pages, spares;
  struct recow_anchor* anchor;
  char* images;
  uint64_t image_size;

  uint64_t threshold; /* In entries. */
  uint64_t batch, checkpoint_bytes;
  unsigned tracked, streamed_run;
  bool migrates, uses_checkpoint;
  struct {
    bool drop_flush, drop_fence, drop_commit_fence, drop_merge_flush, drop_checkpoint_fence;
  } faults;
  struct {
    host_stat metadata_bytes, peak_metadata_bytes, line_entries, page_entries, promotions,
        ring_lines, page_lines, collected[FORMATS], passes[FORMATS], merged_lines, remapped_pages,
        remaps, handovers, stalls, checkpoints, compactions, replayed, fallbacks, held, conflicts,
        gone;
  } stats;

  _Alignas(LINE) _Atomic int64_t entries;
  _Alignas(LINE) _Atomic uint64_t logged; /* Since the last checkpoint or base. */
  _Alignas(LINE) struct frame_queue free;
  struct ring ring, log;
  struct collector collectors[FORMATS];
  struct draft image;
} recow;

static inline char* frame_line(uint64_t frame, unsigned line) {
  return recow.frames + frame * PAGE + line * LINE;
}
static inline char* ring_line(uint32_t tracked) {
  return recow.ring.base + tracked / PAGE_LINES * LINE;
}

static inline struct recow_thread* own_thread(void) { return &recow.threads[thread_slot()]; }

/* Lines that lie in a row. */
struct stretch {
  const char* start; /* Null if the version is gone. */
  unsigned lines;
};

/* Where a line is, as of the entry's version or of the one before. */
static inline __attribute__((always_inline)) struct stretch locate(const struct entry* entry,
                                                                   unsigned line, bool before) {
  const uint32_t shape = *(volatile const uint32_t*)&entry->shape;
  if (is_paged(shape)) {
    const uint64_t bitmap = entry->bitmap ^ (before ? entry->flipped : 0);
    const bool moved = bitmap & bit(line);
    return (struct stretch){frame_line(moved ? destination_of(shape) : entry->source, line),
                            run_length(moved ? bitmap : ~bitmap, line)};
  }
  unsigned next = PAGE_LINES;
  for (unsigned i = 0; i < tracked_in(shape); i++) {
    const uint32_t tracked = entry->lines[i];
    if (tracked % PAGE_LINES == line) {
      const bool gone = before && i + (shape >> WRITTEN_SHIFT) >= tracked_in(shape);
      return (struct stretch){gone ? NULL : ring_line(tracked), 1};
    }
    if (tracked % PAGE_LINES > line) next = least(next, tracked % PAGE_LINES);
  }
  return (struct stretch){frame_line(entry->source, line), next - line};
}

static inline void draft_entry(struct draft* draft, const struct entry* entry, uint64_t stamp) {
  struct entry* stored = (struct entry*)draft_add(draft, entry_size(tracked_in(entry->shape)) / 8);
  atomic_init(&stored->word, stamp);
  copy_entry(stored, entry);
}

/* The count can be negative, since threads add their insertions late. */
static inline uint64_t add_entries(int64_t change) {
  const int64_t entries = atomic_fetch_add(&recow.entries, change) + change;
  const uint64_t count = entries > 0 ? entries : 0;
  host_count(recow.stats.metadata_bytes, count * recow.table.stride);
  host_count(recow.stats.peak_metadata_bytes, count * recow.table.stride);
  return count;
}

static inline uint64_t free_frames(void) {
  const uint64_t taken = PEEK(recow.free.taken);
  return PEEK(recow.free.given) - taken;
}

static inline void give_frame(uint32_t frame) {
  const uint64_t given = PEEK(recow.free.given);
  recow.free.frames[given & recow.free.mask] = frame;
  POST(recow.free.given, given + 1);
}

/* All of them, or none. */
static inline bool take_frames(uint32_t* frames, uint64_t count) {
  uint64_t taken = PEEK(recow.free.taken);
  do {
    if (PEEK(recow.free.given) - taken < count) return false;
    for (uint64_t i = 0; i < count; i++)
      frames[i] = recow.free.frames[(taken + i) & recow.free.mask];
  } while (!atomic_compare_exchange_weak(&recow.free.taken, &taken, taken + count));
  return true;
}

/* access.c */
extern const struct heap_keeper recow_keeper;

/* collectors.c */
/* One pass over the table. */
void recow_collect(enum format format);
/* Sets these collectors going, and returns once one has retired a batch or all have ended. */
void recow_await_room(bool lines, bool pages);
/* Brings a page's lines together in one frame, which it returns. They are durable after a fence. */
uint32_t recow_merge(const struct entry* entry, bool may_remap);
/* The Metadata Scale Controller: asks for whatever background work is due. */
void recow_control(void);

/* checkpoint.c */
/* Takes a checkpoint if one is due, or compacts the log if it is half full or the caller needs
 * room in it. */
void recow_checkpoint(bool needs_room);
bool recow_checkpoint_is_due(void);

/* recovery.c */
void recow_recover(void);

/* pool.c */
void recow_remap(const struct obj_move* moves, size_t count);

#endif
