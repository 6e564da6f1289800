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

/* Moves the cursor on to the ticket's step, and returns the ticket's row. */
uint64_t row_of(struct cursor* cursor, uint64_t ticket);

/* Makes a row's starting cells. */
void generate(float* cells, uint64_t round, unsigned matrix, uint64_t row);
void apply_step(uint64_t step, uint64_t row);

#endif
