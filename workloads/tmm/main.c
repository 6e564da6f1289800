/* Tiled matrix multiplication, C += A * B. A step takes a tile's width of A's columns. */
#include "../common/matrix/kernel.h"

#define TILE 16

enum { C, A, B };

static uint64_t steps(void) { return side / TILE; }
static uint64_t first_row(uint64_t step) { return (void)step, 0; }

static uint64_t multiply(uint64_t step, uint64_t row) {
  const uint64_t inner = step * TILE;
  const float* a = read_row(TILE, A, row, inner, inner + TILE) + inner;
  const float* b[TILE];
  for (unsigned k = 0; k < TILE; k++) b[k] = read_row(k, B, inner + k, 0, side);
  float* cells = begin_row_update(row, 0, side);
  add_multiples(cells, b, a, TILE, 0);
  end_row_update(row, cells, 0, side);
  return side * TILE;
}

int main(int argc, char** argv) {
  static const struct kernel tmm = {"tmm", 2, steps, first_row, multiply};
  return run_kernel(&tmm, argc, argv);
}
