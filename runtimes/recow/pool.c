/* Opening and closing: the parameters, the file's layout, and the view. */
#include <errno.h>
#include <unistd.h>

#include "common/pool_file.h"
#include "runtime.h"
#include "state.h"

#define FORMAT 1
#define LOG_CHUNK (32 * 1024u)
#define RING_CHUNK 4096u
#define FEWEST_SPARES 16

enum { HEAP_SIZE, SPARES, RING_SIZE, LOG_SIZE };

struct recow recow;
static struct pool_file file;

void recow_remap(const struct obj_move* moves, size_t count) {
  for (size_t done = 0; done < count; done += OBJ_MOST_MOVES) {
    if (syscall(OBJ_REMAP, HEAP_BASE, moves + done, least(count - done, OBJ_MOST_MOVES)))
      host_die("obj_remap failed: %s", strerror(errno));
  }
}

static void collect_lines(unsigned jobs) {
  (void)jobs;
  recow_collect(LINE_FORMAT);
}

static void collect_pages(unsigned jobs) {
  if (jobs & COLLECT) recow_collect(PAGE_FORMAT);
  if (recow_checkpoint_is_due()) recow_checkpoint(false);
}

static void name_faults_and_stats(void) {
  recow.faults.drop_flush = host_fault("recow_drop_flush");
  recow.faults.drop_fence = host_fault("recow_drop_fence");
  recow.faults.drop_commit_fence = host_fault("recow_drop_commit_fence");
  recow.faults.drop_merge_flush = host_fault("recow_drop_merge_flush");
  recow.faults.drop_checkpoint_fence = host_fault("recow_drop_checkpoint_fence");
  recow.stats.metadata_bytes = host_stat_named("recow.metadata_bytes");
  recow.stats.peak_metadata_bytes = host_stat_named("recow.peak_metadata_bytes");
  recow.stats.line_entries = host_stat_named("recow.line_entries");
  recow.stats.page_entries = host_stat_named("recow.page_entries");
  recow.stats.promotions = host_stat_named("recow.promotions");
  recow.stats.ring_lines = host_stat_named("recow.ring_lines");
  recow.stats.page_lines = host_stat_named("recow.page_lines");
  recow.stats.collected[LINE_FORMAT] = host_stat_named("recow.collected_line_entries");
  recow.stats.collected[PAGE_FORMAT] = host_stat_named("recow.collected_page_entries");
  recow.stats.passes[LINE_FORMAT] = host_stat_named("recow.line_passes");
  recow.stats.passes[PAGE_FORMAT] = host_stat_named("recow.page_passes");
  recow.stats.merged_lines = host_stat_named("recow.merged_lines");
  recow.stats.remapped_pages = host_stat_named("recow.remapped_pages");
  recow.stats.remaps = host_stat_named("recow.remaps");
  recow.stats.handovers = host_stat_named("recow.handovers");
  recow.stats.stalls = host_stat_named("recow.stalls");
  recow.stats.held = host_stat_named("recow.held_aborts");
  recow.stats.conflicts = host_stat_named("recow.conflict_aborts");
  recow.stats.gone = host_stat_named("recow.read_aborts");
  recow.stats.checkpoints = host_stat_named("recow.checkpoints");
  recow.stats.compactions = host_stat_named("recow.compactions");
  recow.stats.replayed = host_stat_named("recow.replayed_records");
  recow.stats.fallbacks = host_stat_named("recow.invalid_checkpoints");
}

static void open_file(void) {
  file.shape[HEAP_SIZE] = heap_size_wanted();
  file.shape[SPARES] = most(
      file.shape[HEAP_SIZE] / PAGE * host_parameter("recow.spare_percent") / 100, FEWEST_SPARES);
  file.shape[RING_SIZE] = round_up(host_parameter("recow.ring_size"), PAGE);
  file.shape[LOG_SIZE] = round_up(host_parameter("recow.log_size"), PAGE);
  rt_file_open(&file, "recow", FORMAT);
  const uint64_t heap_size = file.shape[HEAP_SIZE];
  recow.pages = heap_size / PAGE;
  recow.spares = file.shape[SPARES];
  recow.image_size =
      round_up(PAGE + recow.pages * (sizeof(struct obj_move) + sizeof(struct entry)), PAGE);

  const uint64_t records = file_part(&file, heap_records_size(heap_size));
  const uint64_t frames = file_part(&file, heap_size + recow.spares * PAGE);
  const uint64_t ring = file_part(&file, file.shape[RING_SIZE]);
  const uint64_t anchor = file_part(&file, PAGE), log = file_part(&file, file.shape[LOG_SIZE]);
  const uint64_t images = file_part(&file, 4 * recow.image_size);
  rt_file_map(&file);
  host_attribute(file.base + anchor, images - anchor, HOST_JOURNAL);
  host_attribute(file.base + images, file.size - images, HOST_CHECKPOINT);

  recow.frames = file.base + frames;
  recow.anchor = (struct recow_anchor*)(file.base + anchor);
  recow.images = file.base + images;
  rt_ring_open(&recow.ring, file.base + ring, file.shape[RING_SIZE], RING_CHUNK, NULL);
  rt_ring_open(&recow.log, file.base + log, file.shape[LOG_SIZE], LOG_CHUNK,
               &recow.anchor->log_limit);
  recow.kernel_frames = rt_memory(recow.pages * sizeof *recow.kernel_frames);
  if (syscall(OBJ_MAP, HEAP_BASE, heap_size, (long)file.descriptor, frames, recow.kernel_frames))
    host_die("obj_map failed: %s", strerror(errno));
  rt_heap_open(file.base + records, heap_size, &recow_keeper);
}

void rt_open(void) {
  recow = (struct recow){
      .threads = rt_memory(MOST_THREADS * sizeof *recow.threads),
      .tracked = host_parameter("recow.tracked_lines"),
      .streamed_run = host_parameter("recow.streamed_run"),
      .checkpoint_bytes = host_parameter("recow.checkpoint_bytes"),
      .migrates = host_parameter("recow.collector") == 1,
      .uses_checkpoint = host_parameter("recow.recovery") == 0,
      .collectors = {{.worker.work = collect_lines, .running = PTHREAD_MUTEX_INITIALIZER},
                     {.worker.work = collect_pages, .running = PTHREAD_MUTEX_INITIALIZER}}};
  name_faults_and_stats();
  open_file();

  recow.threshold = most(host_parameter("recow.threshold") / entry_size(recow.tracked), 1);
  recow.batch = least(host_parameter("recow.batch"), recow.log.capacity / 8 / entry_size(0));
  recow_table_open(&recow.table, least(recow.threshold, recow.pages), recow.tracked);
  uint64_t queue_size = 1;
  while (queue_size < recow.spares) queue_size *= 2;
  recow.free.frames = rt_memory(queue_size * sizeof *recow.free.frames);
  recow.free.mask = queue_size - 1;

  recow_recover();
  rt_heap_find_free_blocks();
}

void rt_start(void) {
  if (host_parameter("recow.collect_at_start")) {
    for (int format = 0; format < FORMATS; format++) recow_collect(format);
    recow_checkpoint(true);
  }
  for (int format = 0; format < FORMATS; format++)
    rt_worker_start(&recow.collectors[format].worker);
}

/* The log is already complete. */
void rt_close(void) {
  for (int format = 0; format < FORMATS; format++) rt_worker_stop(&recow.collectors[format].worker);
  syscall(OBJ_UNMAP, HEAP_BASE);
  rt_file_close(&file);
  rt_release_memory();
}
