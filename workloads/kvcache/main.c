/* A look-aside cache of Memcached's design, and the clients that load it. */
#include "../common/popularity.h"
#include "../common/replay.h"
#include "../common/spin.h"
#include "check.h"

#define SIZE_OCTAVES 5
#define DEFAULT_SHARDS 64
#define KEYS_PER_SHARD 256 /* With fewer, a slab for each class would hold them all. */

enum { BUILD_STREAM, REQUEST_STREAM };

static uint64_t shards, memory_percent = 50, max_value = 512, set_percent = 90, textbook;
static struct spin_lock locks[STRIPES];
static struct request* requests;
static struct model model;

/* Each octave up to --max-value is as likely as the next, so small values are the commonest. */
static uint32_t draw_value_bytes(struct random* random) {
  const uint32_t top = (uint32_t)max_value >> random_below(random, SIZE_OCTAVES);
  return top - random_below(random, top / 2);
}

static uint64_t mean_item_bytes(void) {
  uint64_t sum_of_maxima = 0;
  for (unsigned octave = 0; octave < SIZE_OCTAVES; octave++) sum_of_maxima += max_value >> octave;
  return sizeof(struct item) + MEAN_KEY_BYTES + sum_of_maxima * 3 / 4 / SIZE_OCTAVES;
}

static struct request draw_set(struct random* random, uint32_t id) {
  const uint32_t flags = random_below(random, UINT32_MAX);
  return (struct request){
      .id = id, .flags = flags, .value_bytes = draw_value_bytes(random), .is_set = true};
}

static void send_request(struct request* request) {
  uint64_t value[MAX_VALUE / sizeof(uint64_t)];
  if (request->is_set) make_value(value, request->id, request->flags, request->value_bytes);
  const struct key key = key_of(request->id);
  const unsigned index = shard_index(&key);
  spin_acquire(&locks[index]);
  struct shard* shard = shard_at(index);
  if (!request->is_set)
    request->value_bytes = cache_get(shard, &key, &request->flags, value);
  else if (textbook)
    cache_set_in_steps(shard, &key, request->flags, value, request->value_bytes);
  else
    cache_set(shard, &key, request->flags, value, request->value_bytes);
  request->time = locks[index].clock++;
  spin_release(&locks[index]);
}

static void transaction(uint64_t index) { send_request(&requests[index]); }

/* Sets random keys, 2.5 times as many as fit. That fills the slabs, and the replacements and
 * evictions leave the LRU lists out of address order. */
static void build(void) {
  struct random random = random_stream(options.seed, BUILD_STREAM);
  for (uint64_t i = 0; i < options.size * memory_percent / 40; i++) {
    struct request request = draw_set(&random, random_below(&random, (uint32_t)options.size));
    send_request(&request);
  }
  for (unsigned i = 0; i < shards; i++) locks[i].clock = 0;
  mark_heap_built();
}

static void draw_requests(void) {
  const uint64_t total = options.warmup + options.tx;
  const struct popularity popularity = popularity_of((uint32_t)options.size);
  struct random random = random_stream(options.seed, REQUEST_STREAM);
  requests = volatile_array(total, sizeof *requests);
  for (uint64_t i = 0; i < total; i++) {
    const uint32_t id = draw_key(&popularity, &random);
    const bool is_set = random_below(&random, 100) < set_percent;
    requests[i] = is_set ? draw_set(&random, id) : (struct request){.id = id};
  }
}

static uint32_t time_of(uint64_t index) { return requests[index].time; }

static void serve_in_model(uint64_t index) { model_serve(&model, &requests[index]); }

static void read_options(int argc, char** argv) {
  options.threads = 4;
  accept_popularity_flags();
  accept_flag((struct flag){"shards", &shards, 1, STRIPES, .shapes_heap = true});
  accept_flag((struct flag){"memory", &memory_percent, 1, 90, .shapes_heap = true});
  accept_flag((struct flag){"max-value", &max_value, 32, MAX_VALUE, .shapes_heap = true});
  accept_flag((struct flag){"sets", &set_percent, .most = 100});
  accept_layout_flag(&textbook);
  parse_options("kvcache", argc, argv);
  if (shards) return;
  shards = (options.size + KEYS_PER_SHARD - 1) / KEYS_PER_SHARD;
  if (shards > DEFAULT_SHARDS) shards = DEFAULT_SHARDS;
}

int main(int argc, char** argv) {
  read_options(argc, argv);
  SETUP_BEGIN();
  const uint64_t items = options.size * memory_percent / 100 / shards;
  open_cache(shards, items, items * mean_item_bytes());
  if (textbook) recover_interrupted_sets();
  if (!heap_is_built()) build();
  if (options.check) model = read_cache();
  draw_requests();

  run_transactions(transaction);

  if (options.check) {
    replay(time_of, serve_in_model);
    compare_and_report(&model);
  } else {
    report_unchecked();
  }
  return 0;
}
