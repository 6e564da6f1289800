/* After STAMP's labyrinth: copy a maze, find a shortest free path in the copy by Lee's algorithm,
 * and claim its cells. A path replaces the last one of its net, so the mazes never fill. */
#include <inttypes.h>
#include <stdlib.h>

#include "../common/access.h"
#include "../common/random.h"
#include "../common/replay.h"
#include "../common/spin.h"

#define MAZES 64
#define LAYERS 3
#define MIN_SIDE 4 /* A side is a multiple of this, so a maze is whole lines. */
#define MAX_SIDE 64
#define MAX_CELLS (LAYERS * MAX_SIDE * MAX_SIDE)

/* A cell is zero, or a net's number from 1 and the cell's step along the path, also from 1. */
#define CELL(net, step) ((uint32_t)(net) << 16 | (uint32_t)(step))
#define NET(cell) ((cell) >> 16)

struct job {
  uint16_t maze, net, from, to;
  uint32_t time;
};

static uint32_t side, cells; /* Of one maze, which also has `side` nets. */
static uint32_t *mazes, *model;
static struct job* jobs;
static struct spin_lock locks[MAZES];
static uint16_t (*neighbours)[6]; /* At a wall, the cell itself. */

static void map_neighbours(void) {
  const uint32_t stride[] = {1, side, side * side}, extent[] = {side, side, LAYERS};
  neighbours = volatile_array(cells, sizeof *neighbours);
  for (uint32_t cell = 0; cell < cells; cell++) {
    for (size_t axis = 0; axis < 3; axis++) {
      const uint32_t at = cell / stride[axis] % extent[axis];
      neighbours[cell][2 * axis] = (uint16_t)(at ? cell - stride[axis] : cell);
      neighbours[cell][2 * axis + 1] =
          (uint16_t)(at + 1 < extent[axis] ? cell + stride[axis] : cell);
    }
  }
}

/* The neighbour that comes one step earlier, or the cell itself if none does. */
static uint32_t step_back(const uint32_t* maze, uint32_t cell) {
  for (unsigned way = 0; way < 6; way++)
    if (maze[neighbours[cell][way]] == maze[cell] - 1) return neighbours[cell][way];
  return cell;
}

/* Changes a private copy. If there is no way through, the net is left without a path. */
static void route(uint32_t* maze, const struct job* job) {
  uint32_t wave[cells];
  uint16_t queue[cells];
  for (uint32_t cell = 0; cell < cells; cell++)
    wave[cell] = maze[cell] = NET(maze[cell]) == job->net ? 0 : maze[cell];
  if (maze[job->from] || maze[job->to]) return;
  wave[queue[0] = job->from] = CELL(job->net, 1);
  for (uint32_t head = 0, end = 1; head < end && !wave[job->to]; head++) {
    for (unsigned way = 0; way < 6; way++) {
      const uint16_t next = neighbours[queue[head]][way];
      if (!wave[next]) wave[queue[end++] = next] = wave[queue[head]] + 1;
    }
  }
  if (!wave[job->to]) return;
  for (uint32_t cell = job->to; !maze[cell]; cell = step_back(wave, cell)) maze[cell] = wave[cell];
}

static void reroute(uint32_t* maze, const struct job* job, uint32_t* before, uint32_t* after) {
  READ_BYTES(before, maze, cells * sizeof *maze);
  memcpy(after, before, cells * sizeof *maze);
  route(after, job);
  for (uint32_t cell = 0; cell < cells; cell++)
    if (after[cell] != before[cell]) WRITE(maze[cell], after[cell]);
}

static void perform(const struct job* job, uint32_t* before, uint32_t* after) {
  TX_BEGIN();
  reroute(&mazes[(size_t)job->maze * cells], job, before, after);
  record_timestamp();
  TX_END();
}

static void transaction(uint64_t index) {
  struct job* job = &jobs[index];
  uint32_t before[cells], after[cells];
  if (!TAKES_LOCKS) {
    perform(job, before, after);
    return;
  }
  spin_acquire(&locks[job->maze]);
  perform(job, before, after);
  job->time = locks[job->maze].clock++;
  spin_release(&locks[job->maze]);
}

/* Each net must be one unbroken path. */
static void check_paths(const uint32_t* maze, unsigned number) {
  uint32_t length[MAX_SIDE + 1] = {0}, last[MAX_SIDE + 1] = {0};
  for (uint32_t cell = 0; cell < cells; cell++) {
    if (!maze[cell]) continue;
    const uint32_t net = NET(maze[cell]), step = maze[cell] - CELL(net, 0);
    CHECK(net >= 1 && net <= side && step, "a cell of maze %u is out of range", number);
    CHECK(step == 1 || step_back(maze, cell) != cell, "a path in maze %u is broken", number);
    length[net]++;
    if (step > last[net]) last[net] = step;
  }
  CHECK(!memcmp(length, last, sizeof last), "a path in maze %u forks", number);
}

static uint32_t* read_mazes(void) {
  uint32_t* copy = volatile_array((size_t)MAZES * cells, sizeof *copy);
  for (size_t maze = 0; maze < MAZES; maze++) {
    READ_BYTES(&copy[maze * cells], &mazes[maze * cells], cells * sizeof *copy);
    check_paths(&copy[maze * cells], (unsigned)maze);
  }
  return copy;
}

static uint32_t time_of(uint64_t index) { return jobs[index].time; }

static void route_in_model(uint64_t index) {
  route(&model[(size_t)jobs[index].maze * cells], &jobs[index]);
}

static void compare_and_report(void) {
  uint32_t* found = read_mazes();
  uint64_t items = 0, digest = 0;
  for (uint64_t cell = 0; cell < (uint64_t)MAZES * cells; cell++) {
    CHECK(found[cell] == model[cell], "cell %" PRIu64 " should be %#" PRIx32, cell, model[cell]);
    items += found[cell] != 0;
    if (found[cell]) digest += scramble(cell << 32 | found[cell]);
  }
  free(found);
  report(items, digest);
}

int main(int argc, char** argv) {
  parse_options("labyrinth", argc, argv);
  if (options.size > MAZES * MAX_CELLS)
    refuse("--size needs at most %d cells, not %" PRIu64, MAZES * MAX_CELLS, options.size);
  SETUP_BEGIN();
  side = MIN_SIDE;
  while ((uint64_t)MAZES * LAYERS * side * side < options.size) side += MIN_SIDE;
  cells = LAYERS * side * side;
  map_neighbours();
  mazes = open_heap((size_t)MAZES * cells * sizeof *mazes);
  if (!heap_is_built()) mark_heap_built();
  if (options.check) model = read_mazes();

  const uint64_t total = options.warmup + options.tx;
  struct random random = random_stream(options.seed, 0);
  jobs = volatile_array(total, sizeof *jobs);
  for (uint64_t i = 0; i < total; i++) {
    jobs[i].maze = (uint16_t)random_below(&random, MAZES);
    jobs[i].net = (uint16_t)(1 + random_below(&random, side));
    jobs[i].from = (uint16_t)random_below(&random, cells);
    jobs[i].to = (uint16_t)random_below(&random, cells);
  }

  run_transactions(transaction);

  if (options.check) {
    replay(time_of, route_in_model);
    compare_and_report();
  } else {
    report_unchecked();
  }
  return 0;
}
