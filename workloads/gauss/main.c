/* Gaussian elimination. A step clears the column below one pivot. */
#include "../common/matrix/kernel.h"

static uint64_t steps(void) { return side - 1; }
static uint64_t first_row(uint64_t pivot) { return pivot + 1; }

static uint64_t eliminate(uint64_t pivot, uint64_t row) {
  const float* above = read_row(0, 0, pivot, pivot, side);
  float* cells = begin_row_update(row, pivot, side);
  subtract_multiple(cells, above, cells[pivot] / above[pivot], pivot + 1);
  cells[pivot] = 0;
  end_row_update(row, cells, pivot, side);
  return side - pivot;
}

int main(int argc, char** argv) {
  static const struct kernel gauss = {"gauss", 0, steps, first_row, eliminate};
  return run_kernel(&gauss, argc, argv);
}
