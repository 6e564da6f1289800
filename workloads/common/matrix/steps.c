#include "steps.h"

#include "../random.h"

const struct kernel* kernel;
uint64_t first_step;

/* The diagonal dominates, so that elimination needs no pivoting. */
void generate(float* cells, uint64_t round, unsigned matrix, uint64_t row) {
  uint32_t state = (uint32_t)scramble(scramble(round * 4 + matrix) + row);
  for (uint64_t i = 0; i < side; i++) {
    state = state * 1664525 + 1013904223;
    cells[i] = (float)(int)(state >> 8) * 0x1p-24F;
  }
  cells[row] += (float)side;
}
