/* The Checkpoint Operator. */
#include "image.h"

static void draft_kernel_part(struct draft* draft) {
  const uint64_t pages = PEEK(rt_heap_extent) / PAGE;
  for (uint32_t page = 0; page < pages; page++) {
    if (!recow.kernel_frames[page]) continue;
    const struct obj_move move = {page, page ^ recow.kernel_frames[page]};
    memcpy(draft_add(draft, 1), &move, sizeof move);
  }
}

/* Commits go on. One that this sees is durable, and one that it misses is logged above the floor.
 */
static void draft_user_part(struct draft* draft) {
  struct walk walk = {0};
  unsigned turns = 0;
  for (struct entry* entry; (entry = recow_walk(&recow.table, &walk));) {
    while (!try_lock(entry)) relax(&turns);
    if (entry_version(entry)) draft_entry(draft, entry, entry_version(entry));
    unlock_as(entry, USER);
  }
}

/* The collectors are paused, so every entry is the user's and the mappings stand still. */
void recow_write_image(enum image kind) {
  struct draft* draft = &recow.image;
  struct image_head head = {.floor = ring_raise_floor(&recow.log)};
  POST(recow.logged, 0);
  draft_begin(draft);
  draft_add(draft, HEAD_WORDS);
  draft_kernel_part(draft);
  head.moves = draft->words.count - 1 - HEAD_WORDS;
  draft_user_part(draft);
  head.stamp = stamp_now();
  memcpy(draft->words.at + 1, &head, sizeof head);

  union directory directory = {recow.anchor->directory};
  const uint32_t generation = kind == BASE_IMAGE ? ++directory.base : ++directory.checkpoint;
  directory.has_checkpoint = kind == CHECKPOINT_IMAGE;
  stream_lines(image_at(kind, generation), rt_draft_seal(draft, generation),
               draft_size(draft) / LINE);
  if (!recow.faults.drop_checkpoint_fence) host_fence();
  persist_word(&recow.anchor->directory, directory.word);
  if (kind == BASE_IMAGE) POST(recow.log.tail, head.floor);
}

static bool log_is_half_full(void) { return ring_used(&recow.log) > recow.log.capacity / 2; }

bool recow_checkpoint_is_due(void) {
  return log_is_half_full() ||
         (recow.checkpoint_bytes && PEEK(recow.logged) >= recow.checkpoint_bytes);
}

void recow_checkpoint(bool needs_room) {
  const uint64_t tail = PEEK(recow.log.tail);
  pthread_mutex_lock(&recow.collectors[PAGE_FORMAT].running);
  pthread_mutex_lock(&recow.collectors[LINE_FORMAT].running);
  if (needs_room ? PEEK(recow.log.tail) == tail : log_is_half_full()) {
    recow_write_image(BASE_IMAGE);
    host_count(recow.stats.compactions, 1);
  } else if (!needs_room && recow_checkpoint_is_due()) {
    recow_write_image(CHECKPOINT_IMAGE);
    host_count(recow.stats.checkpoints, 1);
  }
  pthread_mutex_unlock(&recow.collectors[LINE_FORMAT].running);
  pthread_mutex_unlock(&recow.collectors[PAGE_FORMAT].running);
}
