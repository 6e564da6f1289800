/* LU decomposition in place. Each pivot has two steps: one turns its column into L's multipliers,
 * and so writes one cell of each row; the next updates the rest of those rows. */
#include "../common/matrix/kernel.h"

static uint64_t steps(void) { return 2 * (side - 1); }
static uint64_t first_row(uint64_t step) { return step / 2 + 1; }

static void factor(uint64_t step, uint64_t row) {
  const uint64_t pivot = step / 2, end = step % 2 ? side : pivot + 1;
  const float* above = read_row(0, 0, pivot, pivot, end);
  float* cells = begin_row_update(row, pivot, end);
  if (step % 2)
    subtract_multiple(cells, above, cells[pivot], pivot + 1);
  else
    cells[pivot] /= above[pivot];
  end_row_update(row, cells, pivot, end);
}

int main(int argc, char** argv) {
  static const struct kernel lu = {"lu", 0, steps, first_row, factor};
  return run_kernel(&lu, argc, argv);
}
