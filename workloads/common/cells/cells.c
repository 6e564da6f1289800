#include "cells.h"

void* cell_alloc(struct cells* cells, size_t bytes) {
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
