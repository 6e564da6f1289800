/* After STAMP's bayes: learn the edges of Bayesian networks from records, by hill-climbing. Some
 * steps that find no gain change an edge at random, so that the climb never ends. */
#include <inttypes.h>

#include "../common/random.h"
#include "../common/replay.h"
#include "../common/spin.h"
#include "check.h"
#include "records.h"

#define BATCH 8 /* Variables in each section of the building. It divides VARIABLES. */

struct root {
  uint64_t seed;    /* Of the records. The scores hold for no others, so later runs keep it. */
  uint64_t started; /* How many variables the building has done. */
  struct network networks[];
};

static uint64_t networks, kick_percent = 25;
static struct root* root;
static struct model* models;
static struct step* steps;
static struct spin_lock locks[STRIPES];

static void transaction(uint64_t index) {
  struct step* step = &steps[index];
  struct spin_lock* lock = &locks[step->network % STRIPES];
  if (TAKES_LOCKS) spin_acquire(lock);
  perform(&root->networks[step->network], columns_of(step->network), step);
  if (TAKES_LOCKS) {
    step->time = lock->clock++;
    spin_release(lock);
  }
}

/* The networks take turns, so that each one's lists are scattered, as use would leave them. They
 * start from the hidden edges, so that a short run on a large heap is not all first insertions. */
static void start_batch(uint64_t seed, uint64_t first) {
  for (uint64_t i = first; i < first + BATCH; i++) {
    const uint64_t network = i % networks;
    const unsigned variable = (unsigned)(i / networks);
    variable_set parents = hidden_parents(seed, network, variable);
    while (count_of(parents) > learner.most_parents) parents &= parents - 1;
    start_variable(&root->networks[network], columns_of(network), variable, parents);
  }
  WRITE(root->started, first + BATCH);
}

static void build_batch(uint64_t seed, uint64_t first) {
  TX_BEGIN();
  start_batch(seed, first);
  TX_END();
}

static void open_networks(void) {
  root = open_heap(sizeof *root + networks * sizeof *root->networks);
  if (!READ(root->started)) WRITE_ALONE(root->seed, options.seed);
  const uint64_t seed = READ(root->seed);
  draw_records(seed, networks);
  if (heap_is_built()) return;
  for (uint64_t first = READ(root->started); first < networks * VARIABLES; first += BATCH)
    build_batch(seed, first);
  mark_heap_built();
}

static void draw_steps(uint64_t total) {
  struct random random = random_stream(options.seed, 0);
  steps = volatile_array(total, sizeof *steps);
  for (uint64_t i = 0; i < total; i++) {
    steps[i].network = random_below(&random, (uint32_t)networks);
    steps[i].variable = (uint8_t)random_below(&random, VARIABLES);
    steps[i].kicks = random_below(&random, 100) < kick_percent;
    steps[i].dice = (uint16_t)random_below(&random, UINT16_MAX + 1);
  }
}

static uint32_t time_of(uint64_t index) { return steps[index].time; }

static void perform_in_model(uint64_t index) {
  const struct step* step = &steps[index];
  model_perform(&models[step->network], columns_of(step->network), step);
}

int main(int argc, char** argv) {
  accept_flag(
      (struct flag){"records", &learner.records, WORD_RECORDS, MAX_RECORDS, .shapes_heap = true});
  accept_flag((struct flag){"parents", &learner.most_parents, 1, MAX_PARENTS, .shapes_heap = true});
  accept_flag((struct flag){"kicks", &kick_percent, .most = 100});
  parse_options("bayes", argc, argv);
  if (learner.records % WORD_RECORDS)
    refuse("--records needs a multiple of %d, not %" PRIu64, WORD_RECORDS, learner.records);
  SETUP_BEGIN();
  networks = (options.size + VARIABLES - 1) / VARIABLES;
  tabulate_logarithms();
  open_networks();
  if (options.check) models = read_networks(root->networks, networks);
  draw_steps(options.warmup + options.tx);

  run_transactions(transaction);

  if (options.check) {
    replay(time_of, perform_in_model);
    compare_and_report(root->networks, models, networks);
  } else {
    report_unchecked();
  }
  return 0;
}
