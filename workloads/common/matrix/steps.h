/* A kernel's steps, and which row each transaction takes. The run and its check share them. */
#ifndef WORKLOADS_MATRIX_STEPS_H
#define WORKLOADS_MATRIX_STEPS_H

#include "kernel.h"

extern const struct kernel* kernel;
extern uint64_t first_step; /* Of this run. */

static inline size_t matrices_bytes(void) { return (1 + kernel->inputs) * side * row_bytes(); }

/* Here steps count across rounds. A round starts with an extra step, which makes its rows. */
static inline uint64_t round_length(void) { return kernel->steps() + 1; }
static inline uint64_t first_row_of(uint64_t step) {
  return step % round_length() ? kernel->first_row(step % round_length() - 1) : 0;
}

/* Transactions take tickets, which run through the steps in order. */
struct cursor {
  uint64_t step, first_ticket;
};

/* Moves the cursor on to the ticket's step, and returns the ticket's row. As in a static
 * schedule, there is a block of rows for each thread, and tickets go round-robin to the blocks. */
static inline uint64_t row_of(struct cursor* cursor, uint64_t ticket) {
  if (cursor->step < first_step) cursor->step = first_step;
  uint64_t rows;
  while (ticket - cursor->first_ticket >= (rows = side - first_row_of(cursor->step))) {
    cursor->first_ticket += rows;
    cursor->step++;
  }
  const uint64_t position = ticket - cursor->first_ticket, block = position % options.threads;
  const uint64_t longer = rows % options.threads;
  return side - rows + block * (rows / options.threads) + (block < longer ? block : longer) +
         position / options.threads;
}

/* Makes a row's starting cells. */
void generate(float* cells, uint64_t round, unsigned matrix, uint64_t row);

/* Returns the count of multiply-adds. */
static inline uint64_t apply_step(uint64_t step, uint64_t row) {
  if (step % round_length()) return kernel->update(step % round_length() - 1, row);
  float* cells = begin_row_update(row, 0, side);
  generate(cells, step / round_length(), 0, row);
  end_row_update(row, cells, 0, side);
  return 0;
}

#endif
