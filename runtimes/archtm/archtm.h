/* ArchTM, after Wu, Ren, Peng and Li, "ArchTM: Architecture-Aware, High Performance Transaction for
 * Persistent Memory" (FAST 2021).
 *
 * A commit writes a new copy of each object that it changed, next to its thread's last, and points
 * a lookup table in DRAM at it. There is no log, and the allocator keeps nothing in NVRAM: copies
 * are annotated with their object and their transaction, and recovery scans them. */
#ifndef RUNTIMES_ARCHTM_H
#define RUNTIMES_ARCHTM_H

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

/* An entry of the lookup table. Its word holds the copy's place, in lines, under its kind, the lock
 * and a count of changes. */
struct object {
  _Atomic uint64_t word;
  uint64_t stamp;
};
#define KIND_SHIFT 32
#define LOCKED bit(34)
#define CHANGE bit(35)
static inline uint32_t place_of(uint64_t word) { return word; }
static inline enum kind kind_of(uint64_t word) { return word >> KIND_SHIFT & 3; }
static inline uint64_t next_word(uint64_t word, enum kind kind, uint32_t place) {
  return (word & -CHANGE) + CHANGE + ((uint64_t)kind << KIND_SHIFT) + place;
}

/* A small block is one object. The root and large blocks are cut into pieces. */
struct archtm_slab {
  struct object* objects;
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
  uint32_t place;
};

struct archtm_thread {
  _Alignas(LINE) bool open;
  struct write_set set;
  VECTOR(struct copy) marks; /* Of the blocks that it has allocated or freed. */
  struct index marked;
  VECTOR(struct copy) copies;
  uint64_t next, end;        /* Lines of its open segment. */
  VECTOR(uint32_t) reserved; /* Empty segments. */
  VECTOR(uint32_t) filled;   /* By the commit under way. */
  uint64_t stamp;
};

enum segment_state { EMPTY, OPEN, SEALED };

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
  _Atomic uint8_t* states;
  uint64_t segments, piece_size, largest_object, defragment_bytes, objects;
  struct {
    bool drop_flush, drop_fence, drop_commit_fence;
  } faults;
  struct {
    host_stat metadata_bytes, copies, copied_lines, passes, moved_lines, stalls, scanned;
  } stats;

  _Alignas(LINE) atomic_bool lock; /* Of the empty segments. */
  VECTOR(uint32_t) emptied;
  uint64_t untouched; /* The first that has never been used. */
  _Atomic uint64_t used, defragment_at, passes;
  struct worker defragmenter;
  pthread_mutex_t defragmenting;
} archtm;

static inline struct found find_object(uint64_t offset) {
  const struct archtm_slab slab = archtm.slabs[offset / SLAB];
  const uint64_t number = offset % SLAB / LINE * slab.reciprocal >> RECIPROCAL_SHIFT;
  const uint64_t start = number * slab.lines * LINE;
  return (struct found){&slab.objects[number], offset / SLAB * SLAB + start,
                        least(slab.lines * LINE, SLAB - start)};
}

static inline char* copy_at(uint64_t place) { return archtm.copies + place * LINE; }

static inline uint64_t lock_object(struct object* object) {
  for (unsigned turns = 0;; relax(&turns)) {
    uint64_t word = PEEK(object->word);
    if (!(word & LOCKED) && atomic_compare_exchange_weak(&object->word, &word, word | LOCKED))
      return word;
  }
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

/* transaction.c */
extern const struct heap_keeper archtm_keeper;
/* The segments that the thread's copies need beyond its open one. */
uint64_t archtm_segments_needed(const struct archtm_thread* own);
/* Writes and commits the thread's copies, whose objects it has locked, and unlocks them. Their new
 * bytes are in its write set, unless they are only `moving`. */
void archtm_commit_copies(struct archtm_thread* own, bool moving);

/* segments.c */
/* Brings the thread's reserved segments up to `count`. The last few are only for `moving`. */
bool archtm_reserve(struct archtm_thread* own, uint64_t count, bool moving);
void archtm_open_segment(struct archtm_thread* own);
/* One pass, unless one has ended since the count was `passes`. */
void archtm_defragment(uint64_t passes);
void archtm_plan_next_pass(void);

/* recovery.c */
void archtm_recover(void);

#endif
