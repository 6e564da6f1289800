#include "kernel.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "check.h"
#include "steps.h"

uint64_t side;
char *matrices, *model;
__thread float* buffers;

static uint64_t op_cycles;

static void allocate_buffers(void) {
  if (!buffers) buffers = volatile_array((MAX_OPERANDS + 2) * side, sizeof *buffers);
}

/* Stands for slower code than ours, which would take the host far longer to simulate. What one wait
 * overshoots comes off the next. */
static void wait_cycles(uint64_t cycles) {
  static __thread int64_t owed;
  owed += (int64_t)cycles;
  const uint64_t start = __builtin_ia32_rdtsc();
  int64_t waited = 0;
  for (; waited < owed; waited = (int64_t)(__builtin_ia32_rdtsc() - start)) {
#pragma GCC unroll 16
    for (unsigned i = 0; i < 16; i++) __builtin_ia32_pause();
  }
  owed -= waited;
}

static void advance(uint64_t step, uint64_t row) {
  struct row* target = row_in(matrices, 0, row);
  TX_BEGIN();
  const uint64_t next = READ(target->next);
  CHECK(next >= step || row < first_row_of(step - 1), "row %" PRIu64 " should be further on", row);
  uint64_t operations = 0;
  if (next <= step) {
    operations = apply_step(step, row);
    WRITE(target->next, step + 1);
  }
  TX_END();
  if (op_cycles) wait_cycles(operations * op_cycles);
}

static void transaction(uint64_t index) {
  static struct {
    _Alignas(LINE) _Atomic uint64_t taken;
    _Alignas(LINE) _Atomic uint64_t finished;
  } tickets;
  static __thread struct cursor cursor;
  (void)index;
  if (!WRITES_IN_PLACE) allocate_buffers();
  const uint64_t row = row_of(&cursor, tickets.taken++);
  while (tickets.finished < cursor.first_ticket) __builtin_ia32_pause();
  advance(cursor.step, row);
  tickets.finished++;
}

static void load_input(unsigned matrix, uint64_t row) {
  generate(buffers, 0, matrix, row);
  TX_BEGIN();
  WRITE_BYTES(cells_of(matrix, row), buffers, side * sizeof *buffers);
  TX_END();
}

static void build(void) {
  for (uint64_t row = 0; row < side; row++) {
    for (unsigned matrix = 1; matrix <= kernel->inputs; matrix++) load_input(matrix, row);
    advance(0, row);
  }
  mark_heap_built();
}

/* Returns each row's progress, and starts at the latest step that any has not finished. */
static uint64_t* find_progress(void) {
  uint64_t* next = volatile_array(side, sizeof *next);
  for (uint64_t row = 0; row < side; row++) {
    next[row] = READ(row_in(matrices, 0, row)->next);
    if (next[row] > first_step) first_step = next[row];
  }
  for (uint64_t row = first_row_of(first_step - 1); row < side; row++)
    if (next[row] < first_step) return first_step--, next;
  return next;
}

int run_kernel(const struct kernel* chosen, int argc, char** argv) {
  kernel = chosen;
  accept_flag((struct flag){"op-cycles", &op_cycles, .most = 1000});
  parse_options(kernel->name, argc, argv);
  for (side = LINE_CELLS; (side + LINE_CELLS) * (side + LINE_CELLS) <= options.size;)
    side += LINE_CELLS;
  SETUP_BEGIN();
  matrices = open_heap(matrices_bytes());
  allocate_buffers();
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
