/* ArchTM, after Wu, Ren, Peng and Li, "ArchTM: Architecture-Aware, High Performance Transaction for
 * Persistent Memory" (FAST 2021).
 *
 * A commit writes a new copy of each object that it changed, next to its thread's last, and points
 * a lookup table in DRAM at it. There is no log, and the allocator keeps nothing in NVRAM: copies
 * are annotated with their object and their transaction, and recovery scans them. */
#ifndef RUNTIMES_ARCHTM_H
#define RUNTIMES_ARCHTM_H

#include "common/epoch.h"
#include "common/heap.h"
#include "common/worker.h"
#include "common/write_set.h"

#define SEGMENT (128 * 1024ULL)
#define SEGMENT_LINES (SEGMENT / LINE)
#define GROUP_COPIES 5

/* UNWRITTEN is a table's alone. Only an object with DATA has bytes; any other reads as zero. */
enum kind { UNWRITTEN, DATA, ALLOCATED, FREED };

struct annotation {
  uint32_t object; /* Its first line in the logical heap. */
  uint16_t lines;  /* Zero without DATA. */
  uint16_t kind;
};

/* A segment is a row of groups: this line, then the copies that it describes. They are committed if
 * their thread's commit word has reached the stamp. */
struct group {
  uint64_t stamp;
  uint32_t thread, count;
  struct annotation copies[GROUP_COPIES];
  uint64_t checksum;
};
_Static_assert(sizeof(struct group) == LINE, "a group's annotations are one line");

/* An entry of the lookup table. Its word holds the copy's place, in lines, under its kind, the
 * lock, an age and a count of changes. The other fields change only under the lock. */
struct object {
  _Atomic uint64_t word;
  uint64_t stamp;
  uint32_t old; /* The place of the copy before, which snapshots as old as the age may read. */
  uint16_t key, next; /* Its number in the slab, and the next entry of its bucket. */
};
#define KIND_SHIFT 32
#define LOCKED bit(34)
#define AGE_SHIFT 35
#define AGE_UNIT 16 /* Stamps. */
#define CHANGE bit(51)
static inline uint32_t place_of(uint64_t word) { return word; }
static inline enum kind kind_of(uint64_t word) { return word >> KIND_SHIFT & 3; }
static inline uint64_t age_of(uint64_t word) { return (uint16_t)(word >> AGE_SHIFT) * AGE_UNIT; }
static inline uint64_t next_word(uint64_t word, enum kind kind, uint32_t place) {
  return (word & -CHANGE) + CHANGE + ((uint64_t)kind << KIND_SHIFT) + place;
}

/* A small block is one object. The root and large blocks are cut into pieces. Each slab has its
 * own part of the hash table, which so grows with the heap and is never rehashed. */
struct archtm_slab {
  struct object* objects;
  uint16_t* buckets; /* One for each object. Null if the table is indexed directly. */
  uint32_t count;
  uint32_t lines;      /* Of each. */
  uint32_t reciprocal; /* Divides a line's number in the slab by that. */
};
#define RECIPROCAL_SHIFT 20

/* The object around an offset. */
struct found {
  struct object* object;
  uint64_t start, size;
};

/* A copy that a commit is to make. */
struct copy {
  struct object* object;
  struct annotation annotation;
  uint32_t size; /* The object's. */
  uint32_t place;
};

/* A copy that a commit has replaced. */
struct remains {
  uint32_t segment, weight;
};

struct archtm_thread {
  struct epoch snapshot;
  bool open;
  struct write_set set;
  VECTOR(struct copy) marks; /* Of the blocks that it has allocated or freed. */
  struct index marked;
  VECTOR(struct copy) copies;
  uint64_t next, end;        /* Lines of its open segment. */
  VECTOR(uint32_t) reserved; /* Empty segments. */
  VECTOR(uint32_t) filled;   /* By the commit under way. */
  uint64_t stamp;            /* Of its last copies. */
  uint64_t effective;        /* The stamp of its last transaction. */
  uint32_t weight;           /* Of all that its open segment has been given. */
  /* What the shared counts do not have yet. */
  uint64_t appended, added_weight, dead_weight;
  VECTOR(struct remains) dead;
};

enum segment_state { EMPTY, OPEN, SEALED, EMPTYING };

struct segment {
  _Atomic uint32_t state;
  uint32_t weight;       /* Of the copies that it was given, once it is sealed. */
  _Atomic uint32_t dead; /* Of those that have been replaced. It only guides the defragmenter. */
};

/* A copy's bytes, with its share of a full group's annotations. */
static inline uint32_t weight_of(enum kind kind, uint64_t size) {
  return (kind == DATA ? size : 0) + LINE / GROUP_COPIES + 1;
}

/* Each is in a 256 B block of its own. */
struct commit_word {
  _Alignas(4 * LINE) uint64_t stamp;
};

extern struct archtm {
  struct archtm_slab* slabs;
  char* copies;
  struct archtm_thread* threads;
  struct commit_word* committed; /* By thread. */
  uint64_t* births;              /* By segment: when it was last opened, or zero if it is empty. */
  struct segment* usage;
  uint64_t segments, piece_size, largest_object, defragment_bytes, table_bytes;
  bool hashed;
  struct {
    bool drop_flush, drop_fence, drop_commit_fence;
  } faults;
  struct {
    host_stat metadata_bytes, copies, copied_lines, passes, moved_lines, stalls, scanned, appended,
        reclaimed, old_reads;
  } stats;

  _Alignas(LINE) atomic_bool lock; /* Of the empty segments. */
  VECTOR(uint32_t) emptied;
  uint64_t untouched; /* The first that has never been used. */
  uint64_t hand;      /* Where the search for a sparse segment goes on. */
  _Atomic uint64_t used, emptying;
  /* The bytes written to segments that are open or sealed, and the weight of the live copies. */
  _Alignas(LINE) _Atomic int64_t occupied, live;
  struct crew defragmenters;
  pthread_mutex_t making_room; /* Of the last of `threads`. */
} archtm;

static inline uint64_t bucket_for(const struct archtm_slab* slab, uint64_t start) {
  return (scatter(start / LINE) >> 32) * slab->count >> 32;
}

static inline struct found find_object(uint64_t offset) {
  const struct archtm_slab* slab = &archtm.slabs[offset / SLAB];
  const uint64_t number = offset % SLAB / LINE * slab->reciprocal >> RECIPROCAL_SHIFT;
  const uint64_t within = number * slab->lines * LINE, start = offset / SLAB * SLAB + within;
  struct object* object = &slab->objects[number];
  if (slab->buckets) {
    object = &slab->objects[slab->buckets[bucket_for(slab, start)]];
    while (object->key != number) object = &slab->objects[object->next];
  }
  return (struct found){object, start, least(slab->lines * LINE, SLAB - within)};
}

static inline struct archtm_thread* own_thread(void) { return &archtm.threads[thread_slot()]; }

static inline char* copy_at(uint64_t place) { return archtm.copies + place * LINE; }

static inline bool try_lock(struct object* object) {
  uint64_t word = PEEK(object->word);
  return !(word & LOCKED) && atomic_compare_exchange_strong(&object->word, &word, word | LOCKED);
}

static inline void unlock_objects(const struct copy* copies, size_t count) {
  for (size_t i = 0; i < count; i++)
    POST(copies[i].object->word, PEEK(copies[i].object->word) & ~LOCKED);
}

/* Its place and its segment's birth tell it from anything that was there before. */
static inline uint64_t group_checksum(const struct group* group, uint64_t place) {
  uint64_t sum = scatter(archtm.births[place / SEGMENT_LINES]) + place;
  for (size_t at = 0; at < offsetof(struct group, checksum); at += 8) {
    uint64_t word;
    memcpy(&word, (const char*)group + at, 8);
    sum = scatter(sum ^ word);
    sum ^= sum >> 32;
  }
  return sum;
}

/* access.c */
extern const struct heap_keeper archtm_keeper;

/* transaction.c */
/* The segments that the thread's copies need beyond its open one. */
uint64_t archtm_segments_needed(const struct archtm_thread* own);
/* Writes and commits the thread's copies, whose objects it has locked, and unlocks them. Their new
 * bytes are in its write set, unless they are only `moving`. */
void archtm_commit_copies(struct archtm_thread* own, bool moving);

/* segments.c */
/* Brings the thread's reserved segments up to `count`. The last few are only for `moving`. */
bool archtm_reserve(struct archtm_thread* own, uint64_t count, bool moving);
void archtm_open_segment(struct archtm_thread* own);
/* Defragments until the thread has reserved `count` segments. False if they cannot be had. */
bool archtm_make_room(struct archtm_thread* own, uint64_t count);
/* A background thread's job. */
void archtm_defragment(unsigned jobs);
/* After a commit: starts whatever defragmentation is due, and helps if that has fallen behind. */
void archtm_control(struct archtm_thread* own);

/* recovery.c */
void archtm_recover(void);

#endif
