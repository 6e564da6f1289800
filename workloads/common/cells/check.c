/* The census of a tree's cells. */
#include <inttypes.h>
#include <stdlib.h>

#include "../census.h"
#include "cells.h"

static int compare_cell_slabs(const void* left, const void* right) {
  const uintptr_t a = *(const uintptr_t*)left, b = *(const uintptr_t*)right;
  return (a > b) - (a < b);
}

static int find_cell_slab(const void* cell, const void* slab) {
  const uintptr_t at = (uintptr_t)cell, start = *(const uintptr_t*)slab;
  return at < start ? -1 : at - start >= sizeof((struct cell_slab*)0)->cells;
}

void visit_cell(struct cell_census* census, const void* cell) {
  const uintptr_t* slab =
      bsearch(cell, census->slabs, census->slab_count, sizeof *slab, find_cell_slab);
  CHECK(slab && ((uintptr_t)cell - *slab) % census->bytes == 0, "%p is not a cell", cell);
  const size_t index = (size_t)(slab - census->slabs) * cells_in_slab(census->bytes) +
                       ((uintptr_t)cell - *slab) / census->bytes;
  CHECK(!census->seen[index], "cell %p is linked twice", cell);
  census->seen[index] = true;
  census->visited++;
}

struct cell_census begin_cell_census(const struct cells* cells, size_t bytes) {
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

void end_cell_census(struct cell_census* census, const struct cells* cells, uint64_t count) {
  CHECK(census->visited == count, "a tree of %zu cells counts %" PRIu64, census->visited, count);
  for (void* const* cell = READ(cells->free); cell; cell = READ(*cell)) visit_cell(census, cell);
  const size_t in_slab = cells_in_slab(census->bytes);
  for (uint64_t left = READ(cells->uncarved); left > 0; left--)
    visit_cell(census, READ(cells->newest)->cells + (in_slab - left) * census->bytes);
  CHECK(census->visited == census->slab_count * in_slab, "a cell is lost");
  free(census->slabs);
  free(census->seen);
}
