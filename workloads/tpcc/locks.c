/* A task's inputs name all its locks, so it takes them in one order, before its section.
 *
 *   A district's lock     its customers, orders and queue, and its lines for orders and delivery
 *   A warehouse's lock    its own and its districts' year-to-date totals, and their history
 *   A warehouse's stock   shared by New-Orders, which also lock each row; exclusive for Stock-Level
 *
 * Each covers whole lines. The other lines never change, and are read without a lock. */
#include "locks.h"

#include "transactions.h"

#ifdef SSPSIM_ISOLATED
/* The runtime isolates transactions. */
void make_locks(void) {}

void perform_isolated(const struct task* task, union answer* answer) { perform(task, answer); }

#else
#include "../common/spin.h"

/* The locks of one warehouse. Its rows of stock are striped over the last ones. */
enum { YTD_LOCK = DISTRICTS, STOCK_LOCK, ROW_LOCKS, LOCKS = ROW_LOCKS + STRIPES };

static struct shared_lock* locks;

struct lock_set {
  unsigned count;
  uint32_t indices[2 * MAX_LINES + 1]; /* Ascending. */
};

void make_locks(void) {
  char* bytes = volatile_array(scale.warehouses * LOCKS + 1, sizeof *locks);
  locks = (struct shared_lock*)(bytes + -(uintptr_t)bytes % LINE);
}

static void add_lock(struct lock_set* set, uint32_t warehouse, uint32_t lock) {
  const uint32_t index = warehouse * LOCKS + lock;
  unsigned at = 0;
  while (at < set->count && set->indices[at] < index) at++;
  if (at < set->count && set->indices[at] == index) return;
  for (unsigned i = set->count++; i > at; i--) set->indices[i] = set->indices[i - 1];
  set->indices[at] = index;
}

static void choose_locks(struct lock_set* set, const struct task* task) {
  set->count = 0;
  if (task->kind == DELIVERY)
    for (uint32_t district = 0; district < DISTRICTS; district++)
      add_lock(set, task->warehouse, district);
  else
    add_lock(set, task->customer_warehouse, task->customer_district);
  if (task->kind == PAYMENT) add_lock(set, task->warehouse, YTD_LOCK);
  if (task->kind == STOCK_LEVEL) add_lock(set, task->warehouse, STOCK_LOCK);
  for (const struct order_item* line = task->lines; line < task->lines + task->line_count; line++) {
    add_lock(set, line->supplier, STOCK_LOCK);
    add_lock(set, line->supplier, ROW_LOCKS + line->item % STRIPES);
  }
}

static bool is_shared(const struct task* task, uint32_t index) {
  return task->kind == NEW_ORDER && index % LOCKS == STOCK_LOCK;
}

void perform_isolated(const struct task* task, union answer* answer) {
  struct lock_set set;
  choose_locks(&set, task);
  for (unsigned i = 0; i < set.count; i++) {
    if (is_shared(task, set.indices[i]))
      shared_acquire(&locks[set.indices[i]]);
    else
      exclusive_acquire(&locks[set.indices[i]]);
  }
  perform(task, answer);
  for (unsigned i = 0; i < set.count; i++) {
    if (is_shared(task, set.indices[i]))
      shared_release(&locks[set.indices[i]]);
    else
      exclusive_release(&locks[set.indices[i]]);
  }
}
#endif
