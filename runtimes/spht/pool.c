/* The pool's layout, and its opening and closing. */
#include "common/pool_file.h"
#include "runtime.h"
#include "spht.h"

#define FORMAT 1

enum { HEAP_SIZE, LOG_COUNT, LOG_SIZE };

struct spht spht;
static struct pool_file file;
static bool recovered;

static void carved(const struct heap_run* run) {
  spht_leave_hardware();
  spht_paging_grow(run, recovered);
}

static void recall_blocks(const struct heap_run* run, uint8_t* in_use) {
  copy_bytes(in_use, spht.data + run->states, run->blocks);
}

void rt_open(void) {
  static const struct heap_keeper keeper = {carved, spht_mark_block, recall_blocks};
  file.shape[HEAP_SIZE] = heap_size_wanted();
  file.shape[LOG_COUNT] = host_parameter("spht.logs");
  file.shape[LOG_SIZE] = round_up(host_parameter("spht.log_size"), LINE);
  rt_file_open(&file, "spht", FORMAT);
  spht = (struct spht){
      .threads = rt_memory(MOST_THREADS * sizeof *spht.threads),
      .heap_size = file.shape[HEAP_SIZE],
      .log_count = file.shape[LOG_COUNT],
      .log_size = file.shape[LOG_SIZE],
      .attempts = host_parameter("spht.attempts"),
      .paging = host_parameter("spht.paging"),
      .retries_any = host_parameter("spht.retry"),
      .faults = {host_fault("spht_drop_flush"), host_fault("spht_drop_fence"),
                 host_fault("spht_drop_replay_flush"), host_fault("spht_late_timestamp")},
      .stats = {host_stat_named("spht.hardware_commits"), host_stat_named("spht.lock_commits"),
                host_stat_named("spht.marker_writes"), host_stat_named("spht.stalls")}};

  const uint64_t all_logs = 2 * spht.log_size * spht.log_count;
  const uint64_t records = file_part(&file, heap_records_size(spht.heap_size));
  const uint64_t data = file_part(&file, spht.heap_size);
  const uint64_t anchor = file_part(&file, sizeof *spht.anchor), logs = file_part(&file, all_logs);
  rt_file_map(&file);
  spht.data = file.base + data;
  spht.anchor = (struct spht_anchor*)(file.base + anchor);
  spht.logs = file.base + logs;
  host_attribute(spht.anchor, sizeof *spht.anchor, HOST_CHECKPOINT);
  host_attribute(&spht.anchor->marker, LINE, HOST_LOG);
  host_attribute(spht.logs, all_logs, HOST_LOG);

  recovered = false;
  spht_stamps_open();
  spht_paging_open(file.descriptor, data);
  rt_heap_open(file.base + records, spht.heap_size, &keeper);
  spht_recover();
  rt_heap_find_free_blocks();
  recovered = true;
}

void rt_start(void) {
  spht_paging_start();
  spht_replayer_start();
}

void rt_close(void) {
  spht_paging_close();
  spht_replayer_stop();
  rt_file_close(&file);
  rt_release_memory();
}
