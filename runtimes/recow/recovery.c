/* Rebuilds the table and the mappings from an image, and the log after it. */
#include <stdlib.h>

#include "image.h"

struct recovery {
  const struct entry** newest; /* By page. */
  VECTOR(uint32_t) pages;      /* Those that have one. */
  VECTOR(struct obj_move) moves;
  uint8_t* claimed; /* By frame: some page other than its own has it. */
  uint64_t stamp;
};

static struct record read_image(enum image kind, uint32_t generation) {
  return rt_record_at(image_at(kind, generation), recow.image_size, generation);
}

static struct record choose_image(void) {
  static const uint64_t empty[HEAD_WORDS];
  const union directory directory = {recow.anchor->directory};
  if (directory.has_checkpoint && recow.uses_checkpoint) {
    const struct record checkpoint = read_image(CHECKPOINT_IMAGE, directory.checkpoint);
    if (checkpoint.words) return checkpoint;
    host_count(recow.stats.fallbacks, 1);
  }
  if (directory.base == 0) return (struct record){empty, HEAD_WORDS};
  const struct record base = read_image(BASE_IMAGE, directory.base);
  if (!base.words) host_die("the base of ReCoW's log is corrupt");
  return base;
}

static void take_entries(struct recovery* recovery, const uint64_t* at, const uint64_t* end) {
  while (at < end) {
    const struct entry* entry = (const struct entry*)at;
    const struct entry** newest = &recovery->newest[entry->page];
    if (!*newest) PUSH(recovery->pages, entry->page);
    if (!*newest || entry->word > (*newest)->word) *newest = entry;
    recovery->stamp = most(recovery->stamp, entry->word);
    at += entry_size(tracked_in(entry->shape)) / 8;
  }
}

static void restore_mappings(struct recovery* recovery, const uint64_t* moves, uint64_t count) {
  for (uint64_t i = 0; i < count; i++) {
    struct obj_move move;
    memcpy(&move, &moves[i], sizeof move);
    if (!recovery->newest[move.page]) PUSH(recovery->moves, move);
  }
  for (size_t i = 0; i < recovery->pages.count; i++) {
    const struct entry* entry = recovery->newest[recovery->pages.at[i]];
    if (entry->source != entry->page)
      PUSH(recovery->moves, (struct obj_move){entry->page, entry->source});
  }
  recow_remap(recovery->moves.at, recovery->moves.count);
  for (size_t i = 0; i < recovery->moves.count; i++)
    recovery->claimed[recovery->moves.at[i].frame] = true;
}

/* An entry that this run's table has no room for is merged instead. */
static void restore_entries(struct recovery* recovery) {
  unsigned count = 0;
  uint64_t ring_end = 0;
  for (size_t i = 0; i < recovery->pages.count; i++) {
    const struct entry* stored = recovery->newest[recovery->pages.at[i]];
    if (stored->shape == 0) continue;
    struct change change;
    if (tracked_in(stored->shape) > recow.tracked ||
        recow_lock_page(&recow.table, stored->page, recow.kernel_frames, &change, &count) !=
            ENTRY_LOCKED) {
      recow_merge(stored, false);
      continue;
    }
    publish(change.entry, stored, stored->word);
    if (is_paged(stored->shape)) recovery->claimed[destination_of(stored->shape)] = true;
    for (unsigned line = 0; line < tracked_in(stored->shape); line++)
      ring_end = most(ring_end, (stored->lines[line] / PAGE_LINES + 1) * LINE);
  }
  host_fence();
  add_entries(count);
  POST(recow.ring.head, round_up(ring_end, recow.ring.chunk));
}

static void restore_free_frames(const struct recovery* recovery) {
  for (size_t i = 0; i < recovery->moves.count; i++)
    if (!recovery->claimed[recovery->moves.at[i].page]) give_frame(recovery->moves.at[i].page);
  for (uint32_t frame = recow.pages; frame < recow.pages + recow.spares; frame++)
    if (!recovery->claimed[frame]) give_frame(frame);
}

/* Until the new base is committed it overwrites nothing that the old one needs. */
void recow_recover(void) {
  struct recovery recovery = {.newest = calloc(recow.pages, sizeof *recovery.newest),
                              .claimed = calloc(recow.pages + recow.spares, 1)};
  if (!recovery.newest || !recovery.claimed) host_die("out of DRAM while recovering");
  const struct record image = choose_image();
  struct image_head head;
  memcpy(&head, image.body, sizeof head);
  recovery.stamp = head.stamp;
  take_entries(&recovery, image.body + HEAD_WORDS + head.moves, image.body + image.words);
  uint64_t records = 0, position = head.floor;
  for (struct record record;
       (record = rt_log_next(&recow.log, &position, recow.anchor->log_limit)).words; records++)
    take_entries(&recovery, record.body, record.body + record.words);
  host_count(recow.stats.replayed, records);
  start_clock_after(recovery.stamp);

  restore_mappings(&recovery, image.body + HEAD_WORDS, head.moves);
  restore_entries(&recovery);
  restore_free_frames(&recovery);
  free(recovery.newest);
  free(recovery.claimed);
  if (recow.anchor->log_limit) recow_write_image(BASE_IMAGE);
}
