/* The allocator's persistent layout, and the volatile index that pages.c builds from it.
 *
 *   fall-back log | arenas | extents and unused pages
 *
 * An extent is a run of pages that starts with a header line. It holds one large block, or is a
 * chunk of small blocks of one size class. Nothing persistent lists the unused pages, since such
 * a list would be a line that every thread writes: a restart finds them by walking the headers. */
#ifndef SSP_HEAP_H
#define SSP_HEAP_H

#include "ssp_runtime.h"

#define SSP_LAYOUT 0x0150414548505353ULL /* "SSPHEAP", then the version byte. */
#define SSP_CLASSES 20u
#define SSP_LARGE SSP_CLASSES /* The class of an extent with one block. */
#define SSP_MAX_SMALL SSP_PAGE

/* An arena's stock of one size class. It never straddles lines. Addresses are heap offsets. */
struct ssp_bin {
  uint64_t free_head, free_count;
  uint64_t unused_next, unused_count; /* The part of a chunk that was never handed out. */
};

/* Only the section that holds an arena's lease writes to it. */
struct ssp_arena {
  _Alignas(SSP_LINE) uint64_t layout; /* SSP_LAYOUT, or 0 if never used. */
  uint64_t end_page;                  /* Past every extent that this arena has made. */
  uint64_t root;                      /* First page << 32 | pages, or 0. All records agree. */
  _Alignas(SSP_LINE) struct ssp_bin bins[SSP_CLASSES];
};
_Static_assert(sizeof(struct ssp_arena) == SSP_ARENA_BYTES &&
                   offsetof(struct ssp_arena, root) == SSP_ARENA_ROOT,
               "ssp_abi.h has the layout");

/* Unused pages may hold old user data, so a header counts only if its seal matches. Freeing a
 * large block breaks the seal; chunks are never freed. */
struct ssp_extent {
  uint64_t seal;
  uint32_t pages, size_class;
};

struct ssp_free_block {
  uint64_t next;
  uint64_t seal; /* Tells a double free from a first one. Cleared when the block is reused. */
};

#define SSP_ARENA ((struct ssp_arena*)ssp_heap_at(SSP_LOG_END))
#define SSP_FIRST_PAGE \
  ((uint32_t)((SSP_LOG_END + SSP_ARENAS * sizeof(struct ssp_arena) + SSP_PAGE - 1) / SSP_PAGE))

static inline void* ssp_page_at(uint32_t page) { return ssp_heap_at((uint64_t)page * SSP_PAGE); }

/* Depends on the address, so that a copy of a record is not a record. */
static inline uint64_t ssp_seal(const void* at, uint64_t contents) {
  return (((uintptr_t)at * 0x9e3779b97f4a7c15ULL) ^ contents) * 0xd6e8feb86659fd93ULL | 1;
}

static inline uint64_t ssp_extent_seal(const void* at, uint32_t pages, uint32_t size_class) {
  return ssp_seal(at, (uint64_t)pages << 8 | size_class);
}

static inline uint32_t ssp_class_bytes(unsigned size_class) {
  static const uint8_t lines[SSP_CLASSES] = {1,  2,  3,  4,  5,  6,  7,  8,  10, 12,
                                             14, 16, 20, 24, 28, 32, 40, 48, 56, 64};
  return lines[size_class] * SSP_LINE;
}

static inline uint32_t ssp_chunk_pages(unsigned size_class) {
  return ssp_class_bytes(size_class) <= 1024 ? 4 : 16;
}

/* Blocks are packed against the chunk's end, which keeps power-of-two sizes within a page. */
static inline uint32_t ssp_chunk_blocks(unsigned size_class) {
  return (ssp_chunk_pages(size_class) * SSP_PAGE - SSP_LINE) / ssp_class_bytes(size_class);
}

/* Builds the index on first use. The calls below need it. */
void ssp_pages_open(void);
/* Arenas from this number up are empty and have never been leased. */
extern atomic_uint ssp_arenas_used;

/* Reserves an extent in the index and returns its first page, or 0 if none fits. */
uint32_t ssp_pages_claim(uint32_t pages, unsigned size_class);
void ssp_pages_release(uint32_t first, uint32_t pages);
/* The size class of the block that starts at this address, or -1 if none can. */
int ssp_pages_class_of(const void* block);

/* The root, in the form of ssp_arena.root. If there is none, reserves `pages` pages that have
 * never been written; returns 0 if that is zero or too many. */
uint64_t ssp_pages_root(uint32_t pages);
/* Whether some arena's record of the root is known to be durable. */
extern atomic_bool ssp_root_recorded;

#endif
