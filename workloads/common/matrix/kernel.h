/* Runs a loop nest over square matrices of floats. A step is one parallel loop over rows, and a
 * transaction is one row's part in it. A row records how far it has come, so a restart goes on
 * where a crash stopped it. After the last step a new round begins, with fresh rows. */
#ifndef WORKLOADS_MATRIX_KERNEL_H
#define WORKLOADS_MATRIX_KERNEL_H

#include "../access.h"

#define LINE_CELLS (LINE / sizeof(float))
#define MAX_OPERANDS 16

typedef float float4 __attribute__((vector_size(16), aligned(4), may_alias));

struct row {
  _Alignas(LINE) uint64_t next; /* One more than the last step that it took part in. */
  _Alignas(LINE) float cells[];
};

/* Matrix 0 is the result, and the others are only read. Steps count from 0 in each round. */
struct kernel {
  const char* name;
  unsigned inputs;
  uint64_t (*steps)(void);
  uint64_t (*first_row)(uint64_t step);            /* The step has every row from there on. */
  uint64_t (*update)(uint64_t step, uint64_t row); /* Returns its count of multiply-adds. */
};

/* --size counts a matrix's cells. Its side is the most whole lines that fit, and at least one. */
int run_kernel(const struct kernel* chosen, int argc, char** argv);

extern uint64_t side;
extern char *matrices, *model; /* If set, the kernel works on this copy in DRAM. */
extern __thread float* buffers;

static inline size_t row_bytes(void) { return sizeof(struct row) + side * sizeof(float); }
static inline struct row* row_in(char* base, unsigned matrix, uint64_t row) {
  return (struct row*)(base + (matrix * side + row) * row_bytes());
}
static inline float* cells_of(unsigned matrix, uint64_t row) {
  return row_in(model ? model : matrices, matrix, row)->cells;
}

static inline float* copy_of(unsigned slot, const float* cells, uint64_t first, uint64_t end) {
  float* copy = buffers + slot * side;
  READ_BYTES(copy + first, cells + first, (end - first) * sizeof *copy);
  return copy;
}

/* The next two give a row, of which the cells from `first` to below `end` may be used. Where the
 * design allows no plain access, it is a copy in one of the thread's buffers, the `slot`. */
static inline const float* read_row(unsigned slot, unsigned matrix, uint64_t row, uint64_t first,
                                    uint64_t end) {
  const float* cells = cells_of(matrix, row);
  return READS_IN_PLACE || model ? cells : copy_of(slot, cells, first, end);
}

static inline float* begin_row_update(uint64_t row, uint64_t first, uint64_t end) {
  float* cells = cells_of(0, row);
  return WRITES_IN_PLACE || model ? cells : copy_of(MAX_OPERANDS + 1, cells, first, end);
}

static inline void end_row_update(uint64_t row, const float* edited, uint64_t first, uint64_t end) {
  if (WRITES_IN_PLACE || model) return;
  WRITE_BYTES(cells_of(0, row) + first, edited + first, (end - first) * sizeof *edited);
}

/* to -= factor * from */
static inline void subtract_multiple(float* to, const float* from, float factor, uint64_t first) {
  const uint64_t end = side; /* As far as the compiler knows, a vector's store could change it. */
  for (; first % 4; first++) to[first] -= factor * from[first];
  for (; first < end; first += 4) *(float4*)&to[first] -= factor * *(const float4*)&from[first];
}

/* to += the sum of factors[k] * from[k], a line at a time. `first` must begin a line. */
static inline void add_multiples(float* to, const float* const* from, const float* factors,
                                 unsigned count, uint64_t first) {
  for (uint64_t column = first; column < side; column += LINE_CELLS) {
    float4* c = (float4*)&to[column];
    float4 sums[] = {c[0], c[1], c[2], c[3]};
    for (unsigned k = 0; k < count; k++) {
#pragma GCC unroll 4
      for (unsigned i = 0; i < 4; i++) sums[i] += factors[k] * ((const float4*)&from[k][column])[i];
    }
    for (unsigned i = 0; i < 4; i++) c[i] = sums[i];
  }
}

#endif
