#include "locks.h"

static struct spin_lock locks[STRIPES]; /* One for each tree. */

/* Locks in the order of taking: at most one customers' tree, then the others by rising index. */
struct lock_set {
  unsigned count;
  uint16_t indices[KINDS * MAX_SHARDS + 1];
};

/* Keeps the entries from `first` on sorted and distinct. */
static void add_lock(struct lock_set* set, unsigned first, unsigned index) {
  unsigned at = first;
  while (at < set->count && set->indices[at] < index) at++;
  if (at < set->count && set->indices[at] == index) return;
  for (unsigned i = set->count++; i > at; i--) set->indices[i] = set->indices[i - 1];
  set->indices[at] = (uint16_t)index;
}

/* The customer's lock comes first because only its bookings tell what a deletion will touch. */
static void acquire_locks(struct lock_set* set, const struct task* task) {
  set->count = 0;
  if (task->action != UPDATE_TABLES) {
    add_lock(set, 0, tree_index(CUSTOMERS, task->customer));
    spin_acquire(&locks[set->indices[0]]);
  }
  const unsigned held = set->count;
  for (unsigned i = 0; i < task->query_count; i++)
    add_lock(set, held, tree_index(task->queries[i].kind, task->queries[i].id));
  const struct customer* deleted =
      task->action == DELETE_CUSTOMER ? find_row(CUSTOMERS, task->customer) : NULL;
  for (const struct booking* at = deleted ? READ(deleted->bookings) : NULL; at; at = READ(at->next))
    add_lock(set, held, tree_index(READ(at->kind), READ(at->id)));
  for (unsigned i = held; i < set->count; i++) spin_acquire(&locks[set->indices[i]]);
}

/* Returns the task's time, for the replay. */
static uint32_t release_locks(const struct lock_set* set) {
  uint32_t time = 0;
  for (unsigned i = 0; i < set->count; i++)
    if (locks[set->indices[i]].clock > time) time = locks[set->indices[i]].clock;
  for (unsigned i = 0; i < set->count; i++) {
    locks[set->indices[i]].clock = time + 1;
    spin_release(&locks[set->indices[i]]);
  }
  return time;
}

void perform_isolated(struct task* task) {
  if (!TAKES_LOCKS) {
    perform(task);
    return;
  }
  struct lock_set set;
  acquire_locks(&set, task);
  perform(task);
  task->time = release_locks(&set);
}
