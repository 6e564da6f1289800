/* Travel reservations after STAMP's vacation: the first contents, and the clients' tasks. */
#include <stdlib.h>

#include "../common/random.h"
#include "../common/replay.h"
#include "check.h"
#include "locks.h"

#define BATCH 16 /* Rows in each section of the building. */

enum { BUILD_STREAM, TASK_STREAM };

static uint64_t most_queries = 2, range_percent = 90, reservation_percent = 98;
static struct task* tasks;
static struct model model;

static void transaction(uint64_t index) { perform_isolated(&tasks[index]); }

static uint16_t draw_price(struct random* random) {
  return (uint16_t)(50 + 10 * random_below(random, 5));
}

/* Leaves alone the rows that an interrupted build made. `random` is copied for a rerun. */
static void add_rows(unsigned table, const uint32_t* ids, unsigned count, struct random random) {
  TX_BEGIN();
  struct random own = random;
  for (unsigned i = 0; i < count; i++) {
    if (table == CUSTOMERS) {
      find_or_add_customer(ids[i]);
      continue;
    }
    struct offer* offer = find_or_add_offer(table, ids[i]);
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

/* Each run on a heap draws new tasks, since a repeat would find its bookings already made. */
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
