/* What --layout textbook gives each tree in place of malloc: small cells, packed into slabs of its
 * own, so that the tree's lock covers their lines. Slabs are small, so a tree is spread over the
 * pages as it would be in one shared heap. */
#ifndef WORKLOADS_CELLS_CELLS_H
#define WORKLOADS_CELLS_CELLS_H

#include "../access.h"

#define CELL_SLAB_BYTES 256

struct cell_slab {
  struct cell_slab* older;
  _Alignas(16) char cells[CELL_SLAB_BYTES - 16];
};

struct cells {
  _Alignas(LINE) void* free; /* Each free cell starts with the address of the next. */
  struct cell_slab* newest;
  uint64_t uncarved; /* Cells at the end of the newest slab that were never used. */
};

static inline size_t cells_in_slab(size_t bytes) {
  return sizeof((struct cell_slab*)0)->cells / bytes;
}

/* All the cells of one `struct cells` have the same size. */
void* cell_alloc(struct cells* cells, size_t bytes);

static inline void cell_free(struct cells* cells, void* cell) {
  WRITE(*(void**)cell, READ(cells->free));
  WRITE(cells->free, cell);
}

/* A check that each cell is in the tree, free or never used, and only one of those. */
struct cell_census {
  size_t bytes, slab_count, visited;
  uintptr_t* slabs; /* Where each one's cells start, in order. */
  bool* seen;
};

struct cell_census begin_cell_census(const struct cells* cells, size_t bytes);
void visit_cell(struct cell_census* census, const void* cell);
/* To be called once the tree's own cells have been visited, of which there should be `count`. */
void end_cell_census(struct cell_census* census, const struct cells* cells, uint64_t count);

#endif
