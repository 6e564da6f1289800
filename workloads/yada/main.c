/* After STAMP's yada: refine Delaunay meshes by Ruppert's algorithm, until no triangle has a small
 * angle. A finished mesh is cleared and takes new points, so the work never ends. */
#include <inttypes.h>
#include <math.h>

#include "../common/replay.h"
#include "../common/spin.h"
#include "check.h"
#include "survey.h"

#define RADIANS_A_DEGREE 0.017453292519943295
#define LIFE_STEPS 208 /* Roughly, from one square to the next at the default angle. */

struct root {
  uint64_t made; /* How many meshes the building has done. */
  struct mesh meshes[];
};

struct step {
  uint32_t mesh, dice, time, added;
};

static uint64_t meshes, angle = 20;
static struct root* root;
static struct model* models;
static struct step* steps;
static struct spin_lock locks[STRIPES];

static void transaction(uint64_t index) {
  struct step* step = &steps[index];
  struct spin_lock* lock = &locks[step->mesh % STRIPES];
  if (TAKES_LOCKS) spin_acquire(lock);
  step->added = advance(&root->meshes[step->mesh], step->dice);
  if (TAKES_LOCKS) {
    step->time = lock->clock++;
    spin_release(lock);
  }
}

static void make_mesh(uint64_t number, const struct survey* original) {
  TX_BEGIN();
  copy_mesh(&root->meshes[number], original);
  WRITE(root->made, number + 1);
  TX_END();
}

/* Each mesh is a copy of the last, taken a little further. That costs far less than growing each,
 * and spreads them over the stages of a life as a long run would. A crash only loses steps. */
static void build(void) {
  static struct survey last;
  const uint64_t stride = (LIFE_STEPS + meshes) / (meshes + 1);
  for (uint64_t number = READ(root->made); number < meshes; number++) {
    if (number) take_survey(&last, &root->meshes[number - 1], NULL);
    make_mesh(number, &last);
    struct random random = random_stream(options.seed, 1 + number);
    for (uint64_t i = 0; i < stride; i++)
      advance(&root->meshes[number], random_below(&random, UINT32_MAX));
  }
  mark_heap_built();
}

static void draw_steps(uint64_t total) {
  struct random random = random_stream(options.seed, 0);
  steps = volatile_array(total, sizeof *steps);
  for (uint64_t i = 0; i < total; i++) {
    steps[i].mesh = random_below(&random, (uint32_t)meshes);
    steps[i].dice = random_below(&random, UINT32_MAX);
  }
}

static uint32_t time_of(uint64_t index) { return steps[index].time; }

static void advance_in_model(uint64_t index) {
  const struct step* step = &steps[index];
  const uint32_t added = model_advance(&models[step->mesh], step->dice);
  CHECK(step->added == added, "the point of step %" PRIu64 " should be %#" PRIx32, index, added);
}

int main(int argc, char** argv) {
  accept_flag((struct flag){"angle", &angle, 1, MAX_ANGLE, .shapes_heap = true});
  parse_options("yada", argc, argv);
  SETUP_BEGIN();
  const double sine = sin((double)angle * RADIANS_A_DEGREE);
  least_sine = lround(sine * sine * SINE_SCALE);
  meshes = (options.size + INPUT_POINTS - 1) / INPUT_POINTS;
  root = open_heap(sizeof *root + meshes * sizeof *root->meshes);
  if (!heap_is_built()) build();
  if (options.check) models = read_meshes(root->meshes, meshes);
  draw_steps(options.warmup + options.tx);

  run_transactions(transaction);

  if (options.check) {
    replay(time_of, advance_in_model);
    compare_and_report(root->meshes, models, meshes);
  } else {
    report_unchecked();
  }
  return 0;
}
