/* The core workloads of the Yahoo! Cloud Serving Benchmark, from Cooper et al.'s description.
 * This is the whole of the program called PROGRAM, on whichever table is included before it. */
#ifndef WORKLOADS_REQUESTS_H
#define WORKLOADS_REQUESTS_H

#include <stdlib.h>

#include "../popularity.h"
#include "../replay.h"
#include "../spin.h"
#include "../zipf.h"

#define LONGEST_SCAN 100

enum kind { UPDATE, MODIFY, INSERT, SCAN, LOOKUP };

struct request {
  uint32_t key;      /* Under --latest, a rank until the request runs. */
  uint32_t time;     /* Odd for a writer. The readers before it have one less. */
  uint16_t argument; /* The value to write, the step to it, or the length of a scan. */
  uint16_t seen;     /* The first value that it read. */
  uint8_t kind;
};

static uint64_t percent[LOOKUP], skew = 99, latest, update_lines = MAX_RECORD / LINE;
static struct request* requests;
static struct shared_lock locks[STRIPES];
static uint16_t* model;
static uint64_t model_count;

static struct spin_lock growth;
static struct {
  _Alignas(LINE) atomic_uint count; /* Records whose insertion is durable. */
} acknowledged;

static unsigned lock_of(uint64_t key) { return stripe_of(bucket_of(key)); }

static uint32_t read_range(uint64_t first, uint64_t end) {
  uint64_t words[MAX_WORDS];
  BEGIN_READS();
  const uint32_t seen = get(find(first), words);
  for (uint64_t key = first + 1; key < end; key++) get_next(key, words);
  END_REQUEST();
  return seen;
}

/* Visits the locks of a range of keys in rising order, also where the range wraps. */
static inline void each_lock(uint64_t first, uint64_t end, void (*visit)(struct shared_lock*)) {
  const unsigned low = lock_of(first), high = lock_of(end - 1);
  if (high < low)
    for (unsigned i = 0; i <= high; i++) visit(&locks[i]);
  const unsigned top = high < low ? lock_of(bucket_count - 1) : high;
  for (unsigned i = low; i <= top; i++) visit(&locks[i]);
}

static void serve_reader(struct request* request) {
  const uint64_t first = request->key;
  uint64_t end = first + 1;
  if (request->kind == SCAN) {
    const uint64_t count = acknowledged.count;
    end = first + request->argument < count ? first + request->argument : count;
  }
  each_lock(first, end, shared_acquire);
  request->seen = (uint16_t)read_range(first, end);
  request->time = 2 * locks[lock_of(first)].clock;
  each_lock(first, end, shared_release);
}

static void change(struct request* request) {
  uint64_t words[MAX_WORDS];
  BEGIN_WRITES();
  if (request->kind == INSERT) {
    append(request->key, request->key + 1ULL);
  } else if (request->kind == UPDATE) {
    put(find(request->key), request->argument);
  } else {
    struct record* record = find(request->key);
    request->seen = (uint16_t)get(record, words);
    put(record, (request->seen + request->argument) % VALUES);
  }
  END_REQUEST();
}

static void serve_writer(struct request* request) {
  struct shared_lock* lock = &locks[lock_of(request->key)];
  exclusive_acquire(lock);
  change(request);
  request->time = 2 * lock->clock++ + 1;
  exclusive_release(lock);
}

static void transaction(uint64_t index) {
  struct request* request = &requests[index];
  if (request->kind == INSERT) {
    spin_acquire(&growth);
    request->key = acknowledged.count;
    serve_writer(request);
    acknowledged.count++;
    spin_release(&growth);
    return;
  }
  if (latest) request->key = acknowledged.count - 1 - request->key;
  if (request->kind >= SCAN)
    serve_reader(request);
  else
    serve_writer(request);
}

static void load_batch(uint64_t first, uint64_t end) {
  BEGIN_WRITES();
  append(first, end);
  END_REQUEST();
}

static void build(void) {
  const uint64_t batch = MAX_RECORD / record_bytes;
  for (uint64_t key = record_count(); key < options.size; key += batch)
    load_batch(key, key + batch < options.size ? key + batch : options.size);
  mark_heap_built();
}

static enum kind draw_kind(struct random* random) {
  uint64_t roll = random_below(random, 100);
  enum kind kind = UPDATE;
  while (kind < LOOKUP && roll >= percent[kind]) roll -= percent[kind++];
  return kind;
}

static void draw_requests(uint64_t total) {
  const struct zipf zipf = zipf_of((uint32_t)options.size, (double)skew / 100);
  const uint64_t stride = latest ? 1 : scattering_stride(options.size);
  struct random random = random_stream(options.seed, 0);
  requests = volatile_array(total, sizeof *requests);
  for (uint64_t i = 0; i < total; i++) {
    const enum kind kind = draw_kind(&random);
    requests[i] = (struct request){
        .key = (uint32_t)(draw_rank(&zipf, &random) * stride % options.size),
        .argument = (uint16_t)(1 + random_below(&random, kind == SCAN ? LONGEST_SCAN : VALUES - 1)),
        .kind = (uint8_t)kind};
  }
}

static uint32_t time_of(uint64_t index) { return requests[index].time; }

static void serve_in_model(uint64_t index) {
  const struct request* request = &requests[index];
  uint16_t* value = &model[request->key];
  if (request->kind == INSERT) {
    *value = (uint16_t)(first_value(request->key) + 1);
    model_count++;
  } else if (request->kind == UPDATE) {
    *value = request->argument + 1;
  } else {
    CHECK(request->seen == *value - 1, "a read of key %" PRIu32 " should be %d", request->key,
          *value - 1);
    if (request->kind == MODIFY) *value = (request->seen + request->argument) % VALUES + 1;
  }
}

static void compare_and_report(void) {
  CHECK(record_count() == model_count, "the count of records should be %" PRIu64, model_count);
  uint16_t* values = read_table(0);
  uint64_t digest = 0;
  for (uint64_t key = 0; key < model_count; key++) {
    CHECK(values[key] == model[key], "key %" PRIu64 " should be %d", key, model[key] - 1);
    digest += scramble(key << 16 | values[key]);
  }
  free(values);
  report(model_count, digest);
}

static void read_options(int argc, char** argv) {
  static const char* const kinds[] = {"updates", "modifies", "inserts", "scans"};
  for (enum kind kind = UPDATE; kind < LOOKUP; kind++)
    accept_flag((struct flag){kinds[kind], &percent[kind], .most = 100});
  accept_flag((struct flag){"skew", &skew, .most = 99});
  accept_flag((struct flag){"latest", &latest, .words = {"0", "1"}});
  accept_flag((struct flag){"record-bytes", &record_bytes, LINE, MAX_RECORD, .shapes_heap = true});
  accept_flag(
      (struct flag){"update-lines", &update_lines, 1, MAX_RECORD / LINE, .shapes_heap = true});
  parse_options(PROGRAM, argc, argv);
  if (record_bytes % LINE)
    refuse("--record-bytes needs a multiple of %d, not %" PRIu64, LINE, record_bytes);
  if (percent[UPDATE] + percent[MODIFY] + percent[INSERT] + percent[SCAN] > 100)
    refuse("--updates, --modifies, --inserts and --scans add up to more than 100 percent");
  if (update_lines > record_bytes / LINE) update_lines = record_bytes / LINE;
  value_words = (record_bytes - HEADER_BYTES) / sizeof(uint64_t);
  field_words = (update_lines * LINE - HEADER_BYTES) / sizeof(uint64_t);
}

int main(int argc, char** argv) {
  read_options(argc, argv);
  SETUP_BEGIN();
  open_table();
  if (!heap_is_built()) build();
  const uint64_t total = options.warmup + options.tx;
  if (options.check) model = read_table(total);
  model_count = (uint32_t)record_count();
  acknowledged.count = model_count;
  draw_requests(total);

  run_transactions(transaction);

  if (options.check) {
    replay(time_of, serve_in_model);
    compare_and_report();
  } else {
    report_unchecked();
  }
  return 0;
}

#endif
