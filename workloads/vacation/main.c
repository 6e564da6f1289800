/* Travel reservations after STAMP's vacation: the clients, their locks and the first contents. */
#include "../common/replay.h"
#include "../common/spin.h"
#include "check.h"

#define MAX_SHARDS (STRIPES / TABLES)
#define BATCH 16 /* Rows in each section of the building. */

enum { BUILD_STREAM, TASK_STREAM };

static uint64_t most_queries = 2, range_percent = 90, reservation_percent = 98;
static struct spin_lock locks[STRIPES]; /* One for each tree. */
static struct task* tasks;
static struct model model;

/* Locks in the order of taking: at most one customers' tree, then the others by rising index. */
struct lock_set {
  unsigned count;
  uint16_t indices[KINDS * MAX_SHARDS + 1];
};

/* Keeps the entries from `first` on sorted and distinct. */
static void want_lock(struct lock_set* set, unsigned first, unsigned index) {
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
    want_lock(set, 0, tree_index(CUSTOMERS, task->customer));
    spin_acquire(&locks[set->indices[0]]);
  }
  const unsigned held = set->count;
  for (unsigned i = 0; i < task->query_count; i++)
    want_lock(set, held, tree_index(task->queries[i].kind, task->queries[i].id));
  const struct customer* leaver =
      task->action == DELETE_CUSTOMER ? find_row(CUSTOMERS, task->customer) : NULL;
  for (const struct booking* at = leaver ? READ(leaver->bookings) : NULL; at; at = READ(at->next))
    want_lock(set, held, tree_index(READ(at->kind), READ(at->id)));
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

static void perform(struct task* task) {
  TX_BEGIN();
  if (task->action == MAKE_RESERVATION)
    make_reservation(task);
  else if (task->action == DELETE_CUSTOMER)
    task->bill = delete_customer(task);
  else
    update_tables(task);
  note_moment();
  TX_END();
}

static void transaction(uint64_t index) {
  if (!TAKES_LOCKS) {
    perform(&tasks[index]);
    return;
  }
  struct lock_set set;
  acquire_locks(&set, &tasks[index]);
  perform(&tasks[index]);
  tasks[index].time = release_locks(&set);
}

static uint16_t draw_price(struct random* random) {
  return (uint16_t)(50 + 10 * random_below(random, 5));
}

/* Leaves alone the rows that an interrupted building made. `random` is copied for a rerun. */
static void add_rows(unsigned table, const uint32_t* ids, unsigned count, struct random random) {
  TX_BEGIN();
  struct random own = random;
  for (unsigned i = 0; i < count; i++) {
    if (table == CUSTOMERS) {
      need_customer(ids[i]);
      continue;
    }
    struct offer* offer = need_offer(table, ids[i]);
    const uint64_t lots = 1 + random_below(&own, 5);
    if (READ(offer->total) == 0) add_seats(offer, lots * LOT, draw_price(&own));
  }
  TX_END();
}

/* Gives each table every id, in an order of its own. */
static void build(void) {
  struct random random = random_stream(options.seed, BUILD_STREAM);
  uint32_t* ids = volatile_array(agency.rows, sizeof *ids);
  for (unsigned table = 0; table < TABLES; table++) {
    for (uint32_t id = 0; id < agency.rows; id++) {
      const uint32_t at = random_below(&random, id + 1);
      ids[id] = ids[at];
      ids[at] = id;
    }
    for (uint32_t done = 0; done < agency.rows; done += BATCH)
      add_rows(table, &ids[done], agency.rows - done < BATCH ? agency.rows - done : BATCH,
               random_stream(random.counter, done));
  }
  free(ids);
  mark_heap_built();
}

static void draw_task(struct random* random, struct task* task, struct query* queries) {
  const uint32_t range = (uint32_t)((agency.rows * range_percent + 99) / 100);
  if (random_below(random, 100) < reservation_percent)
    task->action = MAKE_RESERVATION;
  else
    task->action = random_below(random, 2) ? DELETE_CUSTOMER : UPDATE_TABLES;
  task->customer = random_below(random, range);
  task->queries = queries;
  if (task->action == DELETE_CUSTOMER) return;
  task->query_count = 1 + random_below(random, (uint32_t)most_queries);
  for (unsigned i = 0; i < task->query_count; i++) {
    queries[i].kind = (uint16_t)random_below(random, KINDS);
    queries[i].id = random_below(random, range);
    if (task->action == UPDATE_TABLES && random_below(random, 2))
      queries[i].price = draw_price(random);
  }
}

/* Each run on a heap draws other tasks. A repeat would find its bookings made, and write nothing.
 */
static void draw_tasks(uint64_t* earlier_runs) {
  const uint64_t total = options.warmup + options.tx;
  struct random random = random_stream(options.seed, TASK_STREAM + READ(*earlier_runs));
  if (total) WRITE_ALONE(*earlier_runs, READ(*earlier_runs) + 1);
  struct query* queries = volatile_array(total * most_queries, sizeof *queries);
  tasks = volatile_array(total, sizeof *tasks);
  for (uint64_t i = 0; i < total; i++) draw_task(&random, &tasks[i], &queries[i * most_queries]);
}

static uint32_t time_of(uint64_t index) { return tasks[index].time; }

static void perform_in_model(uint64_t index) { model_perform(&model, &tasks[index]); }

int main(int argc, char** argv) {
  options.threads = 4;
  accept_flag((struct flag){"shards", &agency.shards, 1, MAX_SHARDS, .shapes_heap = true});
  accept_flag((struct flag){"queries", &most_queries, .least = 1, .most = MAX_QUERIES});
  accept_flag((struct flag){"range", &range_percent, .least = 1, .most = 100});
  accept_flag((struct flag){"reservations", &reservation_percent, .most = 100});
  parse_options("vacation", argc, argv);
  SETUP_BEGIN();
  agency.rows = (uint32_t)((options.size + TABLES - 1) / TABLES);
  const uint64_t trees = TABLES * agency.shards;
  agency.trees = open_heap(trees * sizeof *agency.trees + sizeof(uint64_t));
  if (!heap_is_built()) build();
  if (options.check) model = read_agency();
  draw_tasks((uint64_t*)&agency.trees[trees]);

  run_transactions(transaction);

  if (options.check) {
    replay(time_of, perform_in_model);
    compare_and_report(&model);
  } else {
    report_unchecked();
  }
  return 0;
}
