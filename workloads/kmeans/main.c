/* After STAMP's kmeans: find a point's nearest centre, and add the point to that cluster's sums.
 * A run is one pass of Lloyd's algorithm, from the centres that the heap's sums give. */
#include <inttypes.h>

#include "../common/access.h"
#include "../common/random.h"
#include "../common/spin.h"

#define FEATURES 16
#define RANGE 1024 /* Of a feature. */
#define BLOBS 16   /* The points lie around this many places. */
#define MAX_CLUSTERS 256

struct point {
  int16_t feature[FEATURES];
};

struct cluster {
  _Alignas(LINE) uint64_t count;
  uint64_t sum[FEATURES];
};

static uint64_t cluster_count = 15;
static struct cluster *clusters, model[MAX_CLUSTERS];
static struct point *points, centres[MAX_CLUSTERS];
static uint32_t* visits; /* A point for each transaction. */
static struct spin_lock locks[MAX_CLUSTERS];

static struct point point_at(uint64_t index) {
  const uint64_t blob = scramble(scramble(index) % BLOBS), noise = scramble(~index);
  struct point point;
  for (unsigned i = 0; i < FEATURES; i++)
    point.feature[i] = (int16_t)((blob >> 4 * i) % 16 * 48 + (noise >> 4 * i) % 16 * 16);
  return point;
}

static unsigned nearest(const struct point* point) {
  unsigned best = 0;
  int32_t least = INT32_MAX;
  for (unsigned k = 0; k < cluster_count; k++) {
    int32_t distance = 0;
    for (unsigned i = 0; i < FEATURES; i++) {
      const int16_t gap = (int16_t)(point->feature[i] - centres[k].feature[i]);
      distance += gap * gap;
    }
    if (distance < least) least = distance, best = k;
  }
  return best;
}

static void accumulate(struct cluster* cluster, const struct point* point) {
  cluster->count++;
  for (unsigned i = 0; i < FEATURES; i++) cluster->sum[i] += (uint64_t)point->feature[i];
}

static void add(struct cluster* cluster, const struct point* point) {
  const size_t used = offsetof(struct cluster, sum) + sizeof cluster->sum;
  struct cluster copy;
  TX_BEGIN();
  READ_BYTES(&copy, cluster, used);
  accumulate(&copy, point);
  WRITE_BYTES(cluster, &copy, used);
  TX_END();
}

static void transaction(uint64_t index) {
  const struct point* point = &points[visits[index]];
  const unsigned k = nearest(point);
  if (TAKES_LOCKS) spin_acquire(&locks[k]);
  add(&clusters[k], point);
  if (TAKES_LOCKS) spin_release(&locks[k]);
}

/* An empty cluster starts at a point. */
static void find_centres(void) {
  READ_BYTES(model, clusters, cluster_count * sizeof *model);
  for (unsigned k = 0; k < cluster_count; k++) {
    centres[k] = point_at(k);
    for (unsigned i = 0; i < FEATURES; i++) {
      CHECK(!options.check || model[k].sum[i] <= model[k].count * RANGE,
            "the centre of cluster %u is out of range", k);
      if (model[k].count)
        centres[k].feature[i] = (int16_t)(model[k].sum[i] / model[k].count % RANGE);
    }
  }
}

/* Additions commute, so the outcome does not depend on the order in which they ran. */
static void compare_and_report(uint64_t total) {
  for (uint64_t i = 0; i < total; i++)
    accumulate(&model[nearest(&points[visits[i]])], &points[visits[i]]);
  uint64_t items = 0, digest = 0;
  for (unsigned k = 0; k < cluster_count; k++) {
    CHECK(READ(clusters[k].count) == model[k].count, "the count of cluster %u should be %" PRIu64,
          k, model[k].count);
    items += model[k].count;
    for (unsigned i = 0; i < FEATURES; i++) {
      CHECK(READ(clusters[k].sum[i]) == model[k].sum[i], "a sum of cluster %u should be %" PRIu64,
            k, model[k].sum[i]);
      digest = scramble(digest + model[k].sum[i]);
    }
  }
  report(items, digest);
}

int main(int argc, char** argv) {
  accept_flag((struct flag){"clusters", &cluster_count, 1, MAX_CLUSTERS, .shapes_heap = true});
  parse_options("kmeans", argc, argv);
  SETUP_BEGIN();
  clusters = open_heap(cluster_count * sizeof *clusters);
  if (!heap_is_built()) mark_heap_built();
  find_centres();

  const uint64_t total = options.warmup + options.tx;
  points = volatile_array(options.size, sizeof *points);
  for (uint64_t i = 0; i < options.size; i++) points[i] = point_at(i);
  struct random random = random_stream(options.seed, 0);
  const uint64_t first = random_below(&random, (uint32_t)options.size);
  visits = volatile_array(total, sizeof *visits);
  for (uint64_t i = 0; i < total; i++) visits[i] = (uint32_t)((first + i) % options.size);

  run_transactions(transaction);

  if (options.check)
    compare_and_report(total);
  else
    report_unchecked();
  return 0;
}
