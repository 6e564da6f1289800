#include "check.h"

#include <inttypes.h>

#include "../random.h"
#include "steps.h"

/* Computes the same rows again in DRAM, one at a time, from the start of their round. */
void compare_and_report(uint64_t* next) {
  struct cursor cursor = {0, 0};
  for (uint64_t ticket = 0; ticket < options.warmup + options.tx; ticket++) {
    const uint64_t row = row_of(&cursor, ticket);
    next[row] = cursor.step + 1;
  }
  uint64_t oldest = UINT64_MAX, newest = 0, digest = 0;
  model = volatile_array(matrices_bytes(), 1);
  for (uint64_t row = 0; row < side; row++) {
    if (next[row] < oldest) oldest = next[row];
    if (next[row] > newest) newest = next[row];
    for (unsigned matrix = 1; matrix <= kernel->inputs; matrix++)
      generate(cells_of(matrix, row), 0, matrix, row);
  }
  for (uint64_t step = (oldest - 1) / round_length() * round_length(); step < newest; step++)
    for (uint64_t row = first_row_of(step); row < side; row++)
      if (step < next[row]) apply_step(step, row);

  for (uint64_t row = 0; row < side; row++) {
    const struct row* found = row_in(matrices, 0, row);
    CHECK(READ(found->next) == next[row], "row %" PRIu64 " should be at another step", row);
    CHECK(!memcmp(copy_of(0, found->cells, 0, side), cells_of(0, row), side * sizeof(float)),
          "row %" PRIu64 " should be made of other values", row);
    uint64_t last;
    memcpy(&last, cells_of(0, row) + side - 2, sizeof last);
    digest = scramble(digest + last) + next[row];
  }
  report(side * side, digest);
}
