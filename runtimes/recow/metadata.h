/* The metadata table, in DRAM: where each page's newest lines are, if not behind the view. Its
 * entries' states are the Concurrency Coordinator.
 *
 *   FREE -> USER ---------------------> PRE_RECYCLE -> FREE
 *             '-> SHARED -> (KERNEL) ---'
 *
 * A page has at most one USER entry, which alone can be locked and changed. While the kernel remaps
 * a page its entry is SHARED, and can still be read. A writer does not wait for it: it inserts a
 * new entry over the frame that the page is about to get, and leaves the old one to the KERNEL. */
#ifndef RUNTIMES_RECOW_METADATA_H
#define RUNTIMES_RECOW_METADATA_H

#include "common/base.h"

#define MOST_TRACKED_LINES 32

/* An entry's word, which changes only as a whole: these flags under a version. The version is the
 * stamp of the last commit, and zero before the first. */
enum state { FREE, USER, SHARED, KERNEL, PRE_RECYCLE };
#define STATE_MASK 7u
#define LOCKED 8u      /* Keeps other writers out, but not readers. */
#define PUBLISHING 16u /* The entry's other fields are changing. */
#define VERSION_SHIFT 5

static inline enum state state_of(uint64_t word) { return word & STATE_MASK; }
static inline uint64_t version_of(uint64_t word) { return word >> VERSION_SHIFT; }
static inline uint64_t word_of(enum state state, uint64_t version) {
  return version << VERSION_SHIFT | state;
}

/* The Hybrid Metadata Manager's two formats. A shape is PAGED and a destination frame, or else the
 * number of tracked lines and, above it, how many at the end the last commit wrote. */
#define PAGED 0x80000000u
#define WRITTEN_SHIFT 8

/* The log and the checkpoints hold entries too, each with a stamp for its word. */
struct entry {
  _Atomic uint64_t word;
  uint32_t page;
  uint32_t source; /* The frame of every line that is nowhere else. */
  uint32_t shape;
  uint32_t age; /* The version before can be read by snapshots up to this much older. */
  union {
    struct {
      uint64_t bitmap;  /* The lines that are in the destination. */
      uint64_t flipped; /* By the last commit. */
    };
    /* A place in the ring, counted in lines, times 64, plus the line's number in the page. Stored
     * entries have room only for those in use. */
    uint32_t lines[MOST_TRACKED_LINES];
  };
};

static inline bool is_paged(uint32_t shape) { return shape & PAGED; }
static inline uint32_t destination_of(uint32_t shape) { return shape & ~PAGED; }
static inline unsigned tracked_in(uint32_t shape) { return is_paged(shape) ? 0 : (uint8_t)shape; }
static inline size_t entry_size(unsigned tracked) {
  return offsetof(struct entry, lines) + round_up(most(tracked, 4) * sizeof(uint32_t), 8);
}
/* All but the word. */
static inline void copy_entry(struct entry* to, const struct entry* from) {
  for (size_t at = 8, size = entry_size(tracked_in(from->shape)); at < size; at += 8)
    memcpy((char*)to + at, (const char*)from + at, 8);
}

/* Open addressing. A page's entries lie within REACH slots of its home slot, whose bucket has a bit
 * for each, so a page without one costs a single load and a deletion leaves no tombstone. The bits
 * above count deletions, so that an insertion can tell that nothing has changed. */
#define REACH 27
#define BUCKET_MASK ((1u << REACH) - 1)

struct table {
  _Atomic uint32_t* buckets;
  char* entries;
  uint64_t slots, stride;
  unsigned shift;
};

static inline uint64_t home_slot(const struct table* table, uint64_t page) {
  return scatter(page) >> table->shift;
}
static inline struct entry* entry_at(const struct table* table, uint64_t slot) {
  return (struct entry*)(table->entries + slot * table->stride);
}

/* Whether what was read from the entry since its word was belongs to that word. */
static inline bool unchanged(struct entry* entry, uint64_t word) {
  atomic_thread_fence(memory_order_acquire);
  return ((PEEK(entry->word) ^ word) & ~(uint64_t)LOCKED) == 0;
}

/* A page's entries, at one instant. */
struct lookup {
  struct entry* readable; /* The one that says where its lines are, or null for the view. */
  uint64_t word;          /* Its word. */
  struct entry* user;     /* Which may have no version yet. */
  uint64_t newest;        /* The highest version, among those waiting to be recycled too. */
  uint32_t bucket;
  bool locked;
};

static inline struct lookup look_up(const struct table* table, uint64_t page) {
  const uint64_t home = home_slot(table, page);
  for (unsigned turns = 0;; relax(&turns)) {
    struct lookup found = {.bucket = PEEK(table->buckets[home])};
    uint32_t near = found.bucket & BUCKET_MASK;
    for (; near; near &= near - 1) {
      struct entry* entry = entry_at(table, home + lowest_bit(near));
      const uint64_t word = PEEK(entry->word);
      if (entry->page != page) continue;
      if (word & PUBLISHING || !unchanged(entry, word)) break;
      if (state_of(word) == USER) found.user = entry;
      found.locked |= word & LOCKED;
      found.newest = most(found.newest, version_of(word));
      if (state_of(word) != PRE_RECYCLE && version_of(word) > version_of(found.word)) {
        found.readable = entry;
        found.word = word;
      }
    }
    if (!near) return found;
  }
}

static inline bool try_lock(struct entry* entry) {
  uint64_t word = PEEK(entry->word);
  return (word & (STATE_MASK | LOCKED)) == USER &&
         atomic_compare_exchange_strong(&entry->word, &word, word | LOCKED);
}
static inline uint64_t entry_version(struct entry* entry) { return version_of(PEEK(entry->word)); }
/* The lock's holder lets it go. */
static inline void unlock_as(struct entry* entry, enum state state) {
  POST(entry->word, word_of(state, entry_version(entry)));
}
/* The lock's holder replaces the entry, and lets it go. */
static inline void publish(struct entry* entry, const struct entry* next, uint64_t version) {
  POST(entry->word, PEEK(entry->word) | PUBLISHING);
  atomic_thread_fence(memory_order_release);
  copy_entry(entry, next);
  POST(entry->word, word_of(USER, version));
}

/* Goes through the table, and meets every entry that is there throughout. All zeros starts one. */
struct walk {
  uint64_t next_home;
  uint32_t near;
};
struct entry* recow_walk(const struct table* table, struct walk* walk);

void recow_table_open(struct table* table, uint64_t entries, unsigned tracked);

enum locking { ENTRY_LOCKED, ENTRY_HELD, NO_SLOT };
struct change {
  struct entry* entry;
  uint64_t version; /* The page's highest, before this commit. */
};
/* Locks the page's USER entry, inserting an empty one if need be and then adding one to *inserted.
 * It does not wait for another holder. `frames` is the kernel's table. */
enum locking recow_lock_page(const struct table* table, uint32_t page, const uint32_t* frames,
                             struct change* change, unsigned* inserted);
void recow_recycle(const struct table* table, struct entry* entry);

#endif
