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

void apply_step(uint64_t step, uint64_t row) {
  if (step % round_length()) {
    kernel->update(step % round_length() - 1, row);
  } else {
    float* cells = begin_row_update(row, 0, side);
    generate(cells, step / round_length(), 0, row);
    end_row_update(row, cells, 0, side);
  }
}

/* Successive tickets go to as many blocks of rows as there are threads, as a static schedule does.
 */
uint64_t row_of(struct cursor* cursor, uint64_t ticket) {
  if (cursor->step < first_step) cursor->step = first_step;
  uint64_t rows;
  while (ticket - cursor->first_ticket >= (rows = side - first_row_of(cursor->step))) {
    cursor->first_ticket += rows;
    cursor->step++;
  }
  const uint64_t place = ticket - cursor->first_ticket, block = place % options.threads;
  const uint64_t longer = rows % options.threads;
  return side - rows + block * (rows / options.threads) + (block < longer ? block : longer) +
         place / options.threads;
}
