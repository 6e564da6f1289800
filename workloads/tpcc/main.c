/* A wholesaler's orders, written from the description in the TPC-C specification. It has no
 * terminals or waiting times, and what it measures is not a TPC-C result. */
#include "check.h"
#include "load.h"
#include "locks.h"
#include "tables.h"

struct scale scale = {.items = FULL_ITEMS / 100, .customers = FULL_CUSTOMERS / 100};

static uint64_t mix = WRITE_MIX, any_home;
static struct task* tasks;

static void transaction(uint64_t index) {
  union answer answer;
  perform_isolated(&tasks[index], &answer);
  tasks[index].answer = answer;
}

/* Divides the tasks among the threads as run_transactions does. */
static void draw_shares(struct random* random, struct task* first, uint64_t total) {
  const uint32_t threads = (uint32_t)options.threads;
  for (uint32_t thread = 0; thread < threads; thread++)
    for (uint64_t i = total * thread / threads; i < total * (thread + 1) / threads; i++) {
      const uint16_t home = any_home ? draw_home(random, 0, 1) : draw_home(random, thread, threads);
      draw_task(random, (enum mix)mix, home, &first[i]);
    }
}

/* Each run on a heap draws new tasks, with dates that no earlier task has had. */
static void draw_tasks(void) {
  const uint64_t total = options.warmup + options.tx, run = READ(tables.header->runs) + 1;
  struct random random = random_stream(options.seed, (uint64_t)TASKS << 56 | run);
  tasks = volatile_array(total, sizeof *tasks);
  if (total) WRITE_ALONE(tables.header->runs, run);
  draw_shares(&random, tasks, options.warmup);
  draw_shares(&random, tasks + options.warmup, options.tx);
  for (uint64_t i = 0; i < total; i++) tasks[i].date = run << 32 | i;
}

int main(int argc, char** argv) {
  options.threads = options.size = 4;
  options.tx = 2000;
  accept_flag((struct flag){"mix", &mix, .words = {"write", "read"}});
  accept_flag((struct flag){"home", &any_home, .words = {"own", "any"}});
  accept_flag((struct flag){"by-name", &by_name_percent, .most = 100});
  accept_flag((struct flag){"items", &scale.items, 1, FULL_ITEMS, .shapes_heap = true});
  accept_flag((struct flag){"customers", &scale.customers, 1, FULL_CUSTOMERS, .shapes_heap = true});
  parse_options("tpcc", argc, argv);
  if (options.size > MAX_WAREHOUSES)
    refuse("--size counts warehouses here, and needs 1 to %d, not %" PRIu64, MAX_WAREHOUSES,
           options.size);
  scale.warehouses = options.size;
  SETUP_BEGIN();
  open_tables();
  if (!heap_is_built()) load_tables();
  const struct snapshot before = options.check ? audit() : (struct snapshot){0};
  draw_tasks();
  make_locks();

  run_transactions(transaction);

  if (options.check)
    compare_and_report(before, tasks, options.warmup + options.tx);
  else
    report_unchecked();
  return 0;
}
