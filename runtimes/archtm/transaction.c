/* Snapshots and commits. */
#include <stdlib.h>

#include "archtm.h"
#include "runtime.h"
#include "snapshots.h"

void rt_begin(void) {
  struct archtm_thread* own = own_thread();
  require_no_transaction(own->open);
  own->open = true;
  if (takes_snapshots()) own->effective = epoch_enter(&own->snapshot);
}

static int compare_copies(const void* a, const void* b) {
  return ((const struct copy*)a)->annotation.object < ((const struct copy*)b)->annotation.object
             ? -1
             : 1;
}

/* Lists the objects that the transaction changes, in the order that they are locked in. */
static void list_copies(struct archtm_thread* own) {
  rt_set_sort(&own->set);
  uint64_t end = 0;
  for (size_t i = 0; i < own->set.pages.count; i++) {
    const struct written_page* page = &own->set.pages.at[i];
    const uint64_t start = page->page * PAGE;
    for (uint64_t lines = page->lines; end < start + PAGE;) {
      if (end > start) lines &= -bit((end - start) / LINE);
      if (!lines) break;
      const struct found found = find_object(start + lowest_bit(lines) * LINE);
      end = found.start + found.size;
      const uint32_t mark = index_find(&own->marked, found.start / LINE);
      if (mark != INDEX_ABSENT) {
        if (own->marks.at[mark].annotation.kind == FREED) continue;
        own->marks.at[mark].object = NULL;
      }
      PUSH(own->copies,
           (struct copy){
               found.object, {found.start / LINE, found.size / LINE, DATA}, found.size, 0});
    }
  }
  const size_t written = own->copies.count;
  for (size_t i = 0; i < own->marks.count; i++)
    if (own->marks.at[i].object) PUSH(own->copies, own->marks.at[i]);
  if (own->copies.count > written)
    qsort(own->copies.at, own->copies.count, sizeof *own->copies.at, compare_copies);
}

/* How many copies, from `first` on, make a group within `room` lines. It takes *lines of them. */
static unsigned fit_group(const struct archtm_thread* own, size_t first, uint64_t room,
                          uint64_t* lines) {
  unsigned count = 0;
  for (*lines = 1; count < GROUP_COPIES && first + count < own->copies.count; count++) {
    const uint64_t more = *lines + own->copies.at[first + count].annotation.lines;
    if (more > room) break;
    *lines = more;
  }
  return count;
}

uint64_t archtm_segments_needed(const struct archtm_thread* own) {
  uint64_t needed = 0, room = own->end - own->next, lines;
  for (size_t done = 0; done < own->copies.count;) {
    const unsigned count = fit_group(own, done, room, &lines);
    done += count;
    needed += count == 0;
    room = count ? room - lines : SEGMENT_LINES;
  }
  return needed;
}

static void write_lines(uint64_t place, const void* from, uint64_t lines) {
  stream_lines_unless(archtm.faults.drop_flush, copy_at(place), from, lines);
}

/* *page goes through the sorted write set, as the copies do. */
static void write_copy(struct archtm_thread* own, const struct copy* copy, size_t* page) {
  static const char zeros[PAGE];
  const uint64_t word = PEEK(copy->object->word), first = copy->annotation.object;
  for (uint64_t done = 0, count; done < copy->annotation.lines; done += count) {
    const uint64_t number = (first + done) / PAGE_LINES;
    const unsigned line = (first + done) % PAGE_LINES;
    while (*page < own->set.pages.count && own->set.pages.at[*page].page < number) ++*page;
    const struct written_page* written = own->set.pages.at + *page;
    const uint64_t lines =
        *page < own->set.pages.count && written->page == number ? written->lines : 0;
    const bool is_new = lines & bit(line);
    count = least(least(copy->annotation.lines - done, PAGE_LINES - line),
                  run_length(is_new ? lines : ~lines, line));
    const char* from = kind_of(word) == DATA ? copy_at(place_of(word) + done) : zeros;
    if (is_new) {
      for (uint64_t left = written->partial & bits(line, count); left; left &= left - 1)
        rt_set_complete(written, lowest_bit(left), from + (lowest_bit(left) - line) * LINE);
      from = written->buffer->bytes + line * LINE;
    }
    write_lines(copy->place + done, from, count);
  }
}

/* A copy without data is placed at its annotation, which keeps the segment in use. */
static void write_group(struct archtm_thread* own, struct copy* copies, unsigned count,
                        size_t* page) {
  struct group group = {.stamp = own->stamp, .thread = own - archtm.threads, .count = count};
  for (unsigned i = 0; i < count; i++) group.copies[i] = copies[i].annotation;
  const uint64_t place = own->next++;
  group.checksum = group_checksum(&group, place);
  write_lines(place, &group, 1);
  for (unsigned i = 0; i < count; i++) {
    copies[i].place = copies[i].annotation.lines ? own->next : place;
    write_copy(own, &copies[i], page);
    own->next += copies[i].annotation.lines;
    const uint32_t weight = weight_of(copies[i].annotation.kind, copies[i].size);
    own->weight += weight;
    own->added_weight += weight;
  }
}

/* Unlocks the object, whose copy so far becomes its old one. */
static void publish(struct archtm_thread* own, const struct copy* copy) {
  struct object* object = copy->object;
  const uint64_t word = PEEK(object->word);
  const uint64_t age =
      kind_of(word) == DATA ? least((own->stamp - object->stamp) / AGE_UNIT, UINT16_MAX) : 0;
  object->old = place_of(word);
  object->stamp = own->stamp;
  POST(object->word, next_word(word, copy->annotation.kind, copy->place) + (age << AGE_SHIFT));
  if (kind_of(word) == UNWRITTEN) return;
  const uint32_t weight = weight_of(kind_of(word), copy->size);
  PUSH(own->dead, (struct remains){place_of(word) / SEGMENT_LINES, weight});
  own->dead_weight += weight;
}

void archtm_commit_copies(struct archtm_thread* own, bool moving) {
  own->stamp = most(stamp_now(), own->stamp + 1);
  for (size_t i = 0; i < own->copies.count; i++)
    own->stamp = most(own->stamp, own->copies.at[i].object->stamp + 1);
  uint64_t lines, copied = 0;
  for (size_t done = 0, page = 0; done < own->copies.count;) {
    const unsigned count = fit_group(own, done, own->end - own->next, &lines);
    if (count == 0) {
      archtm_open_segment(own);
      continue;
    }
    host_attribute_next(copy_at(own->next), moving ? lines * LINE : LINE,
                        moving ? HOST_CONSOLIDATION : HOST_JOURNAL);
    write_group(own, own->copies.at + done, count, &page);
    done += count;
    copied += lines - 1;
    own->appended += lines * LINE;
  }
  if (!archtm.faults.drop_fence) host_fence();
  uint64_t* commit_word = &archtm.committed[own - archtm.threads].stamp;
  *(volatile uint64_t*)commit_word = own->stamp;
  host_flush(commit_word, sizeof *commit_word);
  if (!archtm.faults.drop_commit_fence) host_fence();

  for (size_t i = 0; i < own->copies.count; i++) publish(own, &own->copies.at[i]);
  while (own->filled.count) POST(archtm.usage[own->filled.at[--own->filled.count]].state, SEALED);
  host_count(moving ? archtm.stats.moved_lines : archtm.stats.copied_lines, copied);
  own->copies.count = 0;
}

/* The thread gives its snapshot up, since defragmentation waits for snapshots. */
static void make_room(struct archtm_thread* own, uint64_t needed) {
  epoch_leave(&own->snapshot);
  host_count(archtm.stats.stalls, 1);
  if (!archtm_make_room(own, needed))
    host_die("ArchTM has no room for copies: raise archtm.space_ratio");
}

static bool lock_objects(struct archtm_thread* own, bool optimistic) {
  for (size_t i = 0; i < own->copies.count; i++) {
    struct object* object = own->copies.at[i].object;
    bool locked;
    for (unsigned turns = 0; !(locked = try_lock(object)) && !optimistic;) relax(&turns);
    if (optimistic && (!locked || object->stamp > own->effective)) {
      unlock_objects(own->copies.at, i + locked);
      return false;
    }
  }
  return true;
}

static void close_transaction(struct archtm_thread* own) {
  epoch_leave(&own->snapshot);
  own->open = false;
  set_clear(&own->set);
  own->marks.count = own->copies.count = 0;
  index_clear(&own->marked);
}

static bool commit_writes(struct archtm_thread* own, bool optimistic) {
  list_copies(own);
  const uint64_t needed = archtm_segments_needed(own);
  if (!archtm_reserve(own, needed, false)) {
    make_room(own, needed);
    if (optimistic) return false;
  }
  if (!lock_objects(own, optimistic)) return false;
  host_tx_decided();
  host_count(archtm.stats.copies, own->copies.count);
  archtm_commit_copies(own, false);
  own->effective = own->stamp;
  close_transaction(own);
  rt_heap_committed();
  archtm_control(own);
  return true;
}

static bool commit(struct archtm_thread* own, bool optimistic) {
  if (own->set.pages.count || own->marks.count) return commit_writes(own, optimistic);
  epoch_leave(&own->snapshot);
  own->open = false;
  return true;
}

void rt_commit(void) {
  struct archtm_thread* own = own_thread();
  require_transaction(own->open, "rt_commit");
  commit(own, false);
}

bool rt_try_commit(void) {
  struct archtm_thread* own = own_thread();
  require_snapshot(&own->snapshot, "rt_try_commit");
  host_tx_committing();
  if (commit(own, true)) {
    host_tx_acknowledged();
    return true;
  }
  rt_abort();
  return false;
}

void rt_abort(void) {
  struct archtm_thread* own = own_thread();
  require_transaction(own->open, "rt_abort");
  close_transaction(own);
  rt_heap_aborted();
  host_tx_dropped();
}

uint64_t rt_last_stamp(void) { return own_thread()->effective; }
