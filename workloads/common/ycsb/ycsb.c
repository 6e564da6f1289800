/* A run of YCSB: its options, the loading, and the drawing of the requests. */
#include "ycsb.h"

#include <inttypes.h>

#include "../popularity.h"
#include "../zipf.h"
#include "check.h"
#include "isolation.h"
#include "requests.h"

#define MAX_SCAN 100

static uint64_t percent[LOOKUP], skew = 99, latest, update_lines = MAX_RECORD / LINE, locks, age;

/* Leaves a runtime's logs and old copies as a long run would. */
static void make_aging_updates(void) {
  const struct zipf zipf = zipf_of((uint32_t)options.size, (double)skew / 100);
  const uint64_t stride = scattering_stride(options.size);
  struct random random = random_stream(options.seed, 1);
  for (uint64_t i = 0; i < age; i++) {
    const uint64_t key = draw_rank(&zipf, &random) * stride % options.size;
    table_update(key, (uint32_t)random_below(&random, VALUES));
  }
}

static void build(void) {
  const uint64_t batch = MAX_RECORD / record_bytes;
  for (uint64_t key = table_count(); key < options.size; key += batch)
    table_insert(key, key + batch < options.size ? key + batch : options.size);
  if (age) make_aging_updates();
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
        .argument = (uint16_t)(1 + random_below(&random, kind == SCAN ? MAX_SCAN : VALUES - 1)),
        .kind = (uint8_t)kind};
  }
}

static void read_options(const char* program, int argc, char** argv) {
  static const char* const kinds[] = {"updates", "modifies", "inserts", "scans"};
  for (enum kind kind = UPDATE; kind < LOOKUP; kind++)
    accept_flag((struct flag){kinds[kind], &percent[kind], .most = 100});
  accept_flag((struct flag){"skew", &skew, .most = 99});
  accept_flag((struct flag){"latest", &latest, .words = {"0", "1"}});
  accept_flag((struct flag){"record-bytes", &record_bytes, LINE, MAX_RECORD, .shapes_heap = true});
  accept_flag(
      (struct flag){"update-lines", &update_lines, 1, MAX_RECORD / LINE, .shapes_heap = true});
  accept_flag((struct flag){"locks", &locks, .words = {"0", "1"}});
  accept_flag((struct flag){"age", &age, .most = UINT32_MAX});
  parse_options(program, argc, argv);
  choose_isolation(locks);
  if (record_bytes % LINE)
    refuse("--record-bytes needs a multiple of %d, not %" PRIu64, LINE, record_bytes);
  if (percent[UPDATE] + percent[MODIFY] + percent[INSERT] + percent[SCAN] > 100)
    refuse("--updates, --modifies, --inserts and --scans add up to more than 100 percent");
  if (update_lines > record_bytes / LINE) update_lines = record_bytes / LINE;
  value_words = (record_bytes - HEADER_BYTES) / sizeof(uint64_t);
  field_words = (update_lines * LINE - HEADER_BYTES) / sizeof(uint64_t);
}

int ycsb_main(const char* program, int argc, char** argv) {
  read_options(program, argc, argv);
  SETUP_BEGIN();
  prepare_values();
  table_open();
  if (!heap_is_built()) build();
  if (options.check) begin_check();
  begin_serving((uint32_t)table_count(), latest);
  draw_requests(options.warmup + options.tx);

  run_transactions(serve_request);

  if (options.check)
    compare_and_report();
  else
    report_unchecked();
  return 0;
}
