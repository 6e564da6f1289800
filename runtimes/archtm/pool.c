/* Opening and closing: the parameters and the file's layout. */
#include "archtm.h"
#include "common/pool_file.h"
#include "runtime.h"

#define FORMAT 1
/* Beyond the space for live and old copies: threads' open segments. */
#define EXTRA_SEGMENTS 80
/* The last moves copies for a commit that has no room. */
#define WRITERS (MOST_THREADS + 1)

enum { HEAP_SIZE, SEGMENTS, PIECE_SIZE, LARGEST_OBJECT };

struct archtm archtm;
static struct pool_file file;

void rt_open(void) {
  file.shape[HEAP_SIZE] = heap_size_wanted();
  file.shape[SEGMENTS] =
      file.shape[HEAP_SIZE] * host_parameter("archtm.space_ratio") / SEGMENT + EXTRA_SEGMENTS;
  file.shape[PIECE_SIZE] = bit(highest_bit(host_parameter("archtm.piece_size")));
  file.shape[LARGEST_OBJECT] = host_parameter("archtm.largest_object");
  rt_file_open(&file, "archtm", FORMAT);
  const uint64_t heap_size = file.shape[HEAP_SIZE], segments = file.shape[SEGMENTS];
  const uint64_t records = file_part(&file, heap_records_size(heap_size));
  const uint64_t committed = file_part(&file, WRITERS * sizeof *archtm.committed);
  const uint64_t births = file_part(&file, segments * sizeof *archtm.births);
  const uint64_t copies = file_part(&file, segments * SEGMENT);
  rt_file_map(&file);
  host_attribute(file.base + committed, copies - committed, HOST_JOURNAL);

  archtm = (struct archtm){
      .slabs = rt_memory(heap_size / SLAB * sizeof *archtm.slabs),
      .copies = file.base + copies,
      .threads = rt_memory(WRITERS * sizeof *archtm.threads),
      .committed = (struct commit_word*)(file.base + committed),
      .births = (uint64_t*)(file.base + births),
      .usage = rt_memory(segments * sizeof *archtm.usage),
      .segments = segments,
      .piece_size = file.shape[PIECE_SIZE],
      .largest_object = file.shape[LARGEST_OBJECT],
      .defragment_bytes = host_parameter("archtm.defragment_bytes"),
      .hashed = host_parameter("archtm.lookup") == 0,
      .faults = {host_fault("archtm_drop_flush"), host_fault("archtm_drop_fence"),
                 host_fault("archtm_drop_commit_fence")},
      .stats = {host_stat_named("archtm.metadata_bytes"), host_stat_named("archtm.copies"),
                host_stat_named("archtm.copied_lines"), host_stat_named("archtm.defragmentations"),
                host_stat_named("archtm.moved_lines"), host_stat_named("archtm.stalls"),
                host_stat_named("archtm.scanned_groups"), host_stat_named("archtm.appended_bytes"),
                host_stat_named("archtm.reclaimed_bytes"), host_stat_named("archtm.old_reads")},
      .making_room = PTHREAD_MUTEX_INITIALIZER};
  rt_crew_open(&archtm.defragmenters, host_parameter("archtm.defragmenters"), archtm_defragment);
  rt_heap_open(file.base + records, heap_size, &archtm_keeper);
  archtm_recover();
  rt_heap_find_free_blocks();
}

void rt_start(void) { rt_crew_start(&archtm.defragmenters); }

void rt_close(void) {
  rt_crew_stop(&archtm.defragmenters);
  rt_file_close(&file);
  rt_release_memory();
}
