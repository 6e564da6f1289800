/* Two-dimensional convolution. A step filters the image into the result, with weights of its own.
 * The window starts at the cell that it makes, and wraps round the image's edges. */
#include "../common/matrix/kernel.h"

#define FILTERS 64

enum { RESULT, IMAGE };

static uint64_t width = 9;

static uint64_t steps(void) { return FILTERS; }
static uint64_t first_row(uint64_t step) { return (void)step, 0; }

/* Adds one row of the window, to a line of cells. */
static inline void accumulate(float4* sums, const float* pixels, const float* weights) {
  for (unsigned x = 0; x < width; x++) {
#pragma GCC unroll 4
    for (unsigned i = 0; i < 4; i++) sums[i] += weights[x] * ((const float4*)&pixels[x])[i];
  }
}

static uint64_t convolve(uint64_t step, uint64_t row) {
  float weights[MAX_OPERANDS][MAX_OPERANDS], edges[MAX_OPERANDS][2 * LINE_CELLS];
  const float* image[MAX_OPERANDS];
  for (unsigned y = 0; y < width; y++) {
    for (unsigned x = 0; x < width; x++)
      weights[y][x] = (float)(int)((step + 3 * y + x) % 8) - 3.5F;
    image[y] = read_row(y, IMAGE, (row + y) % side, 0, side);
    memcpy(edges[y], image[y] + side - LINE_CELLS, LINE);
    memcpy(edges[y] + LINE_CELLS, image[y], LINE);
  }
  float* cells = begin_row_update(row, 0, side);
  for (uint64_t column = 0; column < side; column += LINE_CELLS) {
    const bool last = column + LINE_CELLS == side;
    float4 sums[4] = {{0}};
    for (unsigned y = 0; y < width; y++)
      accumulate(sums, last ? edges[y] : image[y] + column, weights[y]);
    memcpy(&cells[column], sums, LINE);
  }
  end_row_update(row, cells, 0, side);
  return side * width * width;
}

int main(int argc, char** argv) {
  static const struct kernel conv = {"conv", 1, steps, first_row, convolve};
  accept_flag((struct flag){"filter", &width, 1, MAX_OPERANDS, .shapes_heap = true});
  return run_kernel(&conv, argc, argv);
}
