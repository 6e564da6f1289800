/* LU decomposition in place. Each pivot has two steps: one turns its column into L's multipliers,
 * and so writes one cell of each row; the next updates the rest of those rows.
 *
 * With --blocked, each block of pivots has the two steps. In the first, the block's top row factors
 * all of the block's rows. In the second, each row below takes all of its pivots in one pass. */
#include "../common/matrix/kernel.h"

#define BLOCK LINE_CELLS

static uint64_t blocked;

static uint64_t steps(void) { return blocked ? 2 * (side / BLOCK) - 1 : 2 * (side - 1); }
static uint64_t first_row(uint64_t step) { return blocked ? (step + 1) / 2 * BLOCK : step / 2 + 1; }

static uint64_t factor_pivot(uint64_t step, uint64_t row) {
  const uint64_t pivot = step / 2, end = step % 2 ? side : pivot + 1;
  const float* above = read_row(0, 0, pivot, pivot, end);
  float* cells = begin_row_update(row, pivot, end);
  if (step % 2)
    subtract_multiple(cells, above, cells[pivot], pivot + 1);
  else
    cells[pivot] /= above[pivot];
  end_row_update(row, cells, pivot, end);
  return end - pivot;
}

/* Applies the `count` pivots from `first` on, which begins a block. */
static uint64_t apply_pivots(uint64_t first, unsigned count, uint64_t row) {
  const float* above[BLOCK];
  for (unsigned k = 0; k < count; k++) above[k] = read_row(k, 0, first + k, first, side);
  float* cells = begin_row_update(row, first, side);
  float multipliers[BLOCK];
  for (unsigned k = 0; k < count; k++) {
    cells[first + k] /= above[k][first + k];
    multipliers[k] = -cells[first + k];
    for (uint64_t column = first + k + 1; column < first + BLOCK; column++)
      cells[column] += multipliers[k] * above[k][column];
  }
  add_multiples(cells, above, multipliers, count, first + BLOCK);
  end_row_update(row, cells, first, side);
  return count * (side - first);
}

static uint64_t factor_block(uint64_t step, uint64_t row) {
  const uint64_t first = step / 2 * BLOCK;
  if (step % 2) return apply_pivots(first, BLOCK, row);
  uint64_t operations = 0;
  for (unsigned count = 1; row == first && count < BLOCK; count++)
    operations += apply_pivots(first, count, first + count);
  return operations;
}

static uint64_t factor(uint64_t step, uint64_t row) {
  return blocked ? factor_block(step, row) : factor_pivot(step, row);
}

int main(int argc, char** argv) {
  static const struct kernel lu = {"lu", 0, steps, first_row, factor};
  accept_flag((struct flag){"blocked", &blocked, .words = {"0", "1"}, .shapes_heap = true});
  return run_kernel(&lu, argc, argv);
}
