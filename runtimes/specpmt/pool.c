/* The pool's layout, and its opening and closing. */
#include "common/pool_file.h"
#include "runtime.h"
#include "specpmt.h"

#define FORMAT 1
#define LOG_CHUNK (64 * 1024u)

enum { HEAP_SIZE, LOG_SIZE };

struct specpmt specpmt;
static struct pool_file file;

void rt_open(void) {
  specpmt = (struct specpmt){
      .threads = rt_memory(MOST_THREADS * sizeof *specpmt.threads),
      .reclaim_bytes = host_parameter("specpmt.reclaim_bytes"),
      .faults = {host_fault("specpmt_drop_flush"), host_fault("specpmt_drop_fence"),
                 host_fault("specpmt_drop_reclaim_fence")},
      .stats = {host_stat_named("specpmt.log_bytes"), host_stat_named("specpmt.reclamations"),
                host_stat_named("specpmt.kept_bytes"), host_stat_named("specpmt.dropped_bytes"),
                host_stat_named("specpmt.stalls"), host_stat_named("specpmt.replayed_records"),
                host_stat_named("specpmt.appended_bytes"),
                host_stat_named("specpmt.reclaimed_bytes")}};
  rt_crew_open(&specpmt.reclaimers, host_parameter("specpmt.reclaimers"), specpmt_reclaim);

  file.shape[HEAP_SIZE] = heap_size_wanted();
  file.shape[LOG_SIZE] = file.shape[HEAP_SIZE] * host_parameter("specpmt.log_ratio");
  rt_file_open(&file, "specpmt", FORMAT);
  const uint64_t heap_size = file.shape[HEAP_SIZE], log_size = file.shape[LOG_SIZE];
  const uint64_t records = file_part(&file, heap_records_size(heap_size));
  const uint64_t data = file_part(&file, heap_size);
  const uint64_t anchor = file_part(&file, PAGE), log = file_part(&file, log_size);
  rt_file_map(&file);
  host_attribute(file.base + anchor, PAGE + log_size, HOST_LOG);

  specpmt.data = file.base + data;
  specpmt.newest = rt_memory(heap_size / LINE * sizeof *specpmt.newest);
  specpmt.anchor = (struct specpmt_anchor*)(file.base + anchor);
  rt_ring_open(&specpmt.log, file.base + log, log_size, LOG_CHUNK, &specpmt.anchor->limit);
  rt_heap_open(file.base + records, heap_size,
               host_fault("specpmt_drop_free") ? &specpmt_leaking_keeper : &specpmt_keeper);
  specpmt_recover();
  rt_heap_find_free_blocks();
}

void rt_start(void) { rt_crew_start(&specpmt.reclaimers); }

void rt_close(void) {
  rt_crew_stop(&specpmt.reclaimers);
  rt_file_close(&file);
  rt_release_memory();
}
