/* After STAMP's ssca2: build a graph's adjacency arrays, one random edge at a time. A vertex has a
 * count of the edges into it and a row of their sources. A full row moves to an allocated one. */
#include <inttypes.h>
#include <stdlib.h>

#include "../common/access.h"
#include "../common/census.h"
#include "../common/random.h"
#include "../common/spin.h"

#define ROW_EDGES 14

struct row {
  struct row* older;
  uint32_t source[ROW_EDGES];
};

struct edge {
  uint32_t source, target;
};

/* What a check keeps of a vertex. The order of its edges depends on timing, so it is left out. */
struct summary {
  uint64_t degree, digest;
};

static struct row* rows;
static uint64_t* degrees;
static struct edge* edges;
static struct spin_lock locks[STRIPES];

static void add_edge(struct edge edge) {
  struct row* row = &rows[edge.target];
  TX_BEGIN();
  const uint64_t degree = READ(degrees[edge.target]);
  if (degree && degree % ROW_EDGES == 0) {
    struct row copy, *older = tx_alloc(sizeof copy);
    READ_BYTES(&copy, row, sizeof copy);
    WRITE_BYTES(older, &copy, sizeof copy);
    WRITE(row->older, older);
  }
  WRITE(row->source[degree % ROW_EDGES], edge.source);
  WRITE(degrees[edge.target], degree + 1);
  TX_END();
}

static void transaction(uint64_t index) {
  if (!TAKES_LOCKS) {
    add_edge(edges[index]);
    return;
  }
  struct spin_lock* lock = &locks[stripe_of(edges[index].target)];
  spin_acquire(lock);
  add_edge(edges[index]);
  spin_release(lock);
}

static struct summary read_vertex(uint64_t vertex) {
  struct summary summary = {.degree = READ(degrees[vertex])};
  struct row row;
  READ_BYTES(&row, &rows[vertex], sizeof row);
  for (uint64_t left = summary.degree; left--;) {
    const uint32_t source = row.source[left % ROW_EDGES];
    CHECK(source < options.size, "an edge into vertex %" PRIu64 " is out of range", vertex);
    summary.digest += scramble(source);
    if (!left || left % ROW_EDGES) continue;
    const struct row* older = row.older;
    visit_node(older, sizeof row);
    READ_BYTES(&row, older, sizeof row);
  }
  CHECK(!row.older, "vertex %" PRIu64 " has too many rows", vertex);
  return summary;
}

static struct summary* read_graph(void) {
  struct summary* graph = volatile_array(options.size, sizeof *graph);
  begin_census();
  for (uint64_t vertex = 0; vertex < options.size; vertex++) graph[vertex] = read_vertex(vertex);
  end_census();
  return graph;
}

static void compare_and_report(struct summary* model, uint64_t total) {
  for (uint64_t i = 0; i < total; i++) {
    model[edges[i].target].degree++;
    model[edges[i].target].digest += scramble(edges[i].source);
  }
  struct summary* graph = read_graph();
  uint64_t items = 0, digest = 0;
  for (uint64_t vertex = 0; vertex < options.size; vertex++) {
    CHECK(!memcmp(&graph[vertex], &model[vertex], sizeof *graph),
          "vertex %" PRIu64 " should be the target of %" PRIu64 " other edges", vertex,
          model[vertex].degree);
    items += graph[vertex].degree;
    digest = scramble(digest + graph[vertex].digest);
  }
  free(graph);
  free(model);
  report(items, digest);
}

int main(int argc, char** argv) {
  parse_options("ssca2", argc, argv);
  SETUP_BEGIN();
  rows = open_heap(options.size * (sizeof *rows + sizeof *degrees));
  degrees = (uint64_t*)&rows[options.size];
  if (!heap_is_built()) mark_heap_built();
  struct summary* model = options.check ? read_graph() : NULL;

  const uint64_t total = options.warmup + options.tx;
  struct random random = random_stream(options.seed, 0);
  edges = volatile_array(total, sizeof *edges);
  for (uint64_t i = 0; i < total; i++) {
    edges[i].source = random_below(&random, (uint32_t)options.size);
    edges[i].target = random_below(&random, (uint32_t)options.size);
  }

  run_transactions(transaction);

  if (model)
    compare_and_report(model, total);
  else
    report_unchecked();
  return 0;
}
