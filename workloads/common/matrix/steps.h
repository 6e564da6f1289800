/* Runs a loop nest over square matrices of floats. A step is one parallel loop over rows, and a
 * transaction is one row's part in it. A row records how far it has come, so a restart goes on
 * where a cut left off. After the last step a new round begins, with fresh rows. */
#ifndef WORKLOADS_STEPS_H
#define WORKLOADS_STEPS_H

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "../access.h"
#include "../random.h"

#define LINE_CELLS (LINE / sizeof(float))
#define MOST_OPERANDS 16

typedef float four __attribute__((vector_size(16), aligned(4), may_alias));

struct row {
  _Alignas(LINE) uint64_t next; /* One more than the last step that it took part in. */
  _Alignas(LINE) float cells[];
};

/* Matrix 0 is the result, and the others are only read. Steps count from 0 in each round. */
struct kernel {
  const char* name;
  unsigned inputs;
  uint64_t (*steps)(void);
  uint64_t (*first_row)(uint64_t step); /* The step has every row from there on. */
  void (*update)(uint64_t step, uint64_t row);
};

static const struct kernel* kernel;
static uint64_t side;
static char *matrices, *model; /* While there is a model, the kernel works on that. */
static __thread float* buffers;

static inline size_t row_bytes(void) { return sizeof(struct row) + side * sizeof(float); }
static inline size_t matrices_bytes(void) { return (1 + kernel->inputs) * side * row_bytes(); }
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

/* Each of these gives a row, of which the cells from `first` to below `end` may be used. */
static inline const float* operand(unsigned slot, unsigned matrix, uint64_t row, uint64_t first,
                                   uint64_t end) {
  const float* cells = cells_of(matrix, row);
  return READS_IN_PLACE || model ? cells : copy_of(slot, cells, first, end);
}

static inline float* edit(uint64_t row, uint64_t first, uint64_t end) {
  float* cells = cells_of(0, row);
  return WRITES_IN_PLACE || model ? cells : copy_of(MOST_OPERANDS + 1, cells, first, end);
}

static inline void save(uint64_t row, const float* edited, uint64_t first, uint64_t end) {
  if (WRITES_IN_PLACE || model) return;
  WRITE_BYTES(cells_of(0, row) + first, edited + first, (end - first) * sizeof *edited);
}

/* to -= factor * from */
static inline void subtract_multiple(float* to, const float* from, float factor, uint64_t first) {
  for (; first % 4; first++) to[first] -= factor * from[first];
  for (; first < side; first += 4) *(four*)&to[first] -= factor * *(const four*)&from[first];
}

/* The diagonal dominates, so that elimination needs no pivoting. */
static inline void generate(float* cells, uint64_t round, unsigned matrix, uint64_t row) {
  uint32_t state = (uint32_t)scramble(scramble(round * 4 + matrix) + row);
  for (uint64_t i = 0; i < side; i++) {
    state = state * 1664525 + 1013904223;
    cells[i] = (float)(int)(state >> 8) * 0x1p-24F;
  }
  cells[row] += (float)side;
}

/* From here on steps count across rounds, each of which has one more, which makes its rows. */
static inline uint64_t round_length(void) { return kernel->steps() + 1; }
static inline uint64_t first_row_of(uint64_t step) {
  return step % round_length() ? kernel->first_row(step % round_length() - 1) : 0;
}

static inline void perform(uint64_t step, uint64_t row) {
  if (step % round_length()) {
    kernel->update(step % round_length() - 1, row);
  } else {
    float* cells = edit(row, 0, side);
    generate(cells, step / round_length(), 0, row);
    save(row, cells, 0, side);
  }
}

/* Transactions take tickets, which run through the steps in order. */
struct cursor {
  uint64_t step, first_ticket;
};
static uint64_t first_step;

/* Successive tickets go to as many blocks of rows as there are threads, as a static schedule does.
 */
static inline uint64_t row_of(struct cursor* cursor, uint64_t ticket) {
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

static inline void take_buffers(void) {
  if (!buffers) buffers = volatile_array((MOST_OPERANDS + 2) * side, sizeof *buffers);
}

static inline void advance(uint64_t step, uint64_t row) {
  struct row* target = row_in(matrices, 0, row);
  TX_BEGIN();
  const uint64_t next = READ(target->next);
  CHECK(next >= step || row < first_row_of(step - 1), "row %" PRIu64 " should be further on", row);
  if (next <= step) {
    perform(step, row);
    WRITE(target->next, step + 1);
  }
  TX_END();
}

static inline void transaction(uint64_t index) {
  static struct {
    _Alignas(LINE) _Atomic uint64_t taken;
    _Alignas(LINE) _Atomic uint64_t finished;
  } tickets;
  static __thread struct cursor cursor;
  (void)index;
  if (!WRITES_IN_PLACE) take_buffers();
  const uint64_t row = row_of(&cursor, tickets.taken++);
  while (tickets.finished < cursor.first_ticket) __builtin_ia32_pause();
  advance(cursor.step, row);
  tickets.finished++;
}

static inline void load_input(unsigned matrix, uint64_t row) {
  generate(buffers, 0, matrix, row);
  TX_BEGIN();
  WRITE_BYTES(cells_of(matrix, row), buffers, side * sizeof *buffers);
  TX_END();
}

static inline void build(void) {
  for (uint64_t row = 0; row < side; row++) {
    for (unsigned matrix = 1; matrix <= kernel->inputs; matrix++) load_input(matrix, row);
    advance(0, row);
  }
  mark_heap_built();
}

/* Returns each row's progress, and starts at the latest step that any has not finished. */
static inline uint64_t* find_progress(void) {
  uint64_t* next = volatile_array(side, sizeof *next);
  for (uint64_t row = 0; row < side; row++) {
    next[row] = READ(row_in(matrices, 0, row)->next);
    if (next[row] > first_step) first_step = next[row];
  }
  for (uint64_t row = first_row_of(first_step - 1); row < side; row++)
    if (next[row] < first_step) return first_step--, next;
  return next;
}

/* Computes the same rows again in DRAM, one at a time, from the start of their round. */
static inline void compare_and_report(uint64_t* next) {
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
      if (step < next[row]) perform(step, row);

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

/* --size counts a matrix's cells. Its side is the most whole lines that fit, and at least one. */
static inline int run_kernel(const struct kernel* chosen, int argc, char** argv) {
  kernel = chosen;
  parse_options(kernel->name, argc, argv);
  for (side = LINE_CELLS; (side + LINE_CELLS) * (side + LINE_CELLS) <= options.size;)
    side += LINE_CELLS;
  SETUP_BEGIN();
  matrices = open_heap(matrices_bytes());
  take_buffers();
  if (!heap_is_built()) build();
  uint64_t* next = find_progress();

  run_transactions(transaction);

  if (options.check) {
    compare_and_report(next);
  } else {
    report_unchecked();
  }
  return 0;
}

#endif
