/* What --layout textbook gives each tree in place of malloc: small cells, packed into slabs of its
 * own, so that the tree's lock covers their lines. Slabs are small, so a tree is spread over the
 * pages as it would be in one shared heap. */
#ifndef WORKLOADS_TREES_CELLS_H
#define WORKLOADS_TREES_CELLS_H

#include <inttypes.h>
#include <stdlib.h>

#include "../access.h"
#include "../census.h"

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

static size_t cells_in_slab(size_t bytes) { return sizeof((struct cell_slab*)0)->cells / bytes; }

static void* cell_alloc(struct cells* cells, size_t bytes) {
  void** cell = READ(cells->free);
  if (cell) {
    WRITE(cells->free, READ(*cell));
    return cell;
  }
  uint64_t uncarved = READ(cells->uncarved);
  if (uncarved == 0) {
    struct cell_slab* slab = tx_alloc(sizeof *slab);
    WRITE(slab->older, READ(cells->newest));
    WRITE(cells->newest, slab);
    uncarved = cells_in_slab(bytes);
  }
  WRITE(cells->uncarved, uncarved - 1);
  return READ(cells->newest)->cells + (cells_in_slab(bytes) - uncarved) * bytes;
}

static void cell_free(struct cells* cells, void* cell) {
  WRITE(*(void**)cell, READ(cells->free));
  WRITE(cells->free, cell);
}

/* A check that each cell is in the tree, free or uncarved, and only one of those. */
struct cell_census {
  size_t bytes, slab_count, visited;
  uintptr_t* slabs; /* Where each one's cells start, in order. */
  bool* seen;
};

static int compare_cell_slabs(const void* left, const void* right) {
  const uintptr_t a = *(const uintptr_t*)left, b = *(const uintptr_t*)right;
  return (a > b) - (a < b);
}

static int find_cell_slab(const void* cell, const void* slab) {
  const uintptr_t at = (uintptr_t)cell, start = *(const uintptr_t*)slab;
  return at < start ? -1 : at - start >= sizeof((struct cell_slab*)0)->cells;
}

static void visit_cell(struct cell_census* census, const void* cell) {
  const uintptr_t* slab =
      bsearch(cell, census->slabs, census->slab_count, sizeof *slab, find_cell_slab);
  CHECK(slab && ((uintptr_t)cell - *slab) % census->bytes == 0, "%p is not a cell", cell);
  const size_t index = (size_t)(slab - census->slabs) * cells_in_slab(census->bytes) +
                       ((uintptr_t)cell - *slab) / census->bytes;
  CHECK(!census->seen[index], "cell %p is linked twice", cell);
  census->seen[index] = true;
  census->visited++;
}

static struct cell_census begin_cell_census(const struct cells* cells, size_t bytes) {
  struct cell_census census = {.bytes = bytes};
  for (const struct cell_slab* slab = READ(cells->newest); slab; slab = READ(slab->older)) {
    visit_node(slab, sizeof *slab);
    census.slab_count++;
  }
  census.slabs = volatile_array(census.slab_count, sizeof *census.slabs);
  census.seen = volatile_array(census.slab_count * cells_in_slab(bytes), sizeof *census.seen);
  uintptr_t* next = census.slabs;
  for (const struct cell_slab* slab = READ(cells->newest); slab; slab = READ(slab->older))
    *next++ = (uintptr_t)slab->cells;
  qsort(census.slabs, census.slab_count, sizeof *census.slabs, compare_cell_slabs);
  return census;
}

/* To be called once the tree's own cells have been visited, of which there should be `count`. */
static void end_cell_census(struct cell_census* census, const struct cells* cells, uint64_t count) {
  CHECK(census->visited == count, "a tree of %zu cells counts %" PRIu64, census->visited, count);
  for (void* const* cell = READ(cells->free); cell; cell = READ(*cell)) visit_cell(census, cell);
  const size_t in_slab = cells_in_slab(census->bytes);
  for (uint64_t left = READ(cells->uncarved); left > 0; left--)
    visit_cell(census, READ(cells->newest)->cells + (in_slab - left) * census->bytes);
  CHECK(census->visited == census->slab_count * in_slab, "a cell is lost");
  free(census->slabs);
  free(census->seen);
}

#endif
