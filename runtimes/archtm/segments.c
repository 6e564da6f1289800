/* The space for copies: handing segments out, and defragmenting them one at a time, as fast as
 * commits leave old copies behind. */
#include "archtm.h"

/* Commits leave these to the defragmenter. */
#define HELD_BACK 4
/* A segment is emptied if it is less full than this, in percent; or than the second, if none is.
 * One that the defragmenter has filled is fuller than both. */
#define SPARSE 50
#define SPARSE_WHEN_SHORT 75
/* The defragmenter commits when it has this many lines, or a group. Writers wait for them. */
#define MOVE_LINES 64
/* Threads add to the shared counts in steps of this many bytes. */
#define REPORT_BYTES 2048

static uint64_t empty_segments(void) { return archtm.segments - PEEK(archtm.used); }

bool archtm_reserve(struct archtm_thread* own, uint64_t count, bool moving) {
  if (own->reserved.count >= count) return true;
  spin_lock(&archtm.lock);
  const bool enough = count - own->reserved.count + (moving ? 0 : HELD_BACK) <= empty_segments();
  while (enough && own->reserved.count < count) {
    const uint32_t segment =
        archtm.emptied.count ? archtm.emptied.at[--archtm.emptied.count] : archtm.untouched++;
    PUSH(own->reserved, segment);
    POST(archtm.used, PEEK(archtm.used) + 1);
  }
  spin_unlock(&archtm.lock);
  return enough;
}

static void give_back(uint32_t segment) {
  spin_lock(&archtm.lock);
  PUSH(archtm.emptied, segment);
  POST(archtm.used, PEEK(archtm.used) - 1);
  spin_unlock(&archtm.lock);
}

void archtm_open_segment(struct archtm_thread* own) {
  if (own->end) {
    PUSH(own->filled, own->end / SEGMENT_LINES - 1);
    archtm.usage[own->end / SEGMENT_LINES - 1].weight = own->weight;
    own->appended += (own->end - own->next) * LINE;
  }
  own->weight = 0;
  const uint32_t segment = own->reserved.at[--own->reserved.count];
  POST(archtm.usage[segment].dead, 0);
  POST(archtm.usage[segment].state, OPEN);
  persist_word(&archtm.births[segment], own->stamp);
  own->next = segment * SEGMENT_LINES;
  own->end = own->next + SEGMENT_LINES;
}

static void report(struct archtm_thread* own) {
  atomic_fetch_add(&archtm.occupied, own->appended);
  atomic_fetch_add(&archtm.live, own->added_weight - own->dead_weight);
  for (size_t i = 0; i < own->dead.count; i++)
    atomic_fetch_add(&archtm.usage[own->dead.at[i].segment].dead, own->dead.at[i].weight);
  host_count(archtm.stats.appended, own->appended);
  own->appended = own->added_weight = own->dead_weight = own->dead.count = 0;
}

/* By how many bytes the old copies exceed their allowance. That is as much as is live, so that some
 * segment is half empty, unless there is no room for it. */
static int64_t backlog(void) {
  const int64_t occupied = PEEK(archtm.occupied), live = PEEK(archtm.live);
  const int64_t room = archtm.segments * SEGMENT - live;
  return occupied - live - (int64_t)least(most(archtm.defragment_bytes, live), room / 4 * 3);
}

/* The hand goes round the segments, which gives each a lap in which to decay. */
static bool claim_sparser_than(unsigned percent, uint32_t* claimed) {
  for (uint64_t left = archtm.untouched; left; left--) {
    if (++archtm.hand >= archtm.untouched) archtm.hand = 0;
    struct segment* segment = &archtm.usage[archtm.hand];
    if (PEEK(segment->state) != SEALED ||
        segment->weight > PEEK(segment->dead) + SEGMENT * percent / 100)
      continue;
    POST(segment->state, EMPTYING);
    atomic_fetch_add(&archtm.emptying, 1);
    atomic_fetch_sub(&archtm.occupied, SEGMENT);
    *claimed = archtm.hand;
    return true;
  }
  return false;
}

static bool commit_moves(struct archtm_thread* mover) {
  if (mover->copies.count == 0) return true;
  const bool fits = archtm_reserve(mover, archtm_segments_needed(mover), true);
  if (fits)
    archtm_commit_copies(mover, true);
  else
    unlock_objects(mover->copies.at, mover->copies.count);
  mover->copies.count = 0;
  return fits;
}

/* Moves the copy, if it is still its object's. A mover does not lock in the writers' order, so it
 * never waits with a lock. */
static bool move(struct archtm_thread* mover, struct annotation copy, uint32_t place) {
  const struct found found = find_object(copy.object * LINE);
  const uint64_t mine = next_word(0, copy.kind, place) % LOCKED;
  for (unsigned turns = 0;; relax(&turns)) {
    uint64_t word = PEEK(found.object->word);
    if (word % LOCKED != mine) return true;
    if (!(word & LOCKED) &&
        atomic_compare_exchange_strong(&found.object->word, &word, word | LOCKED))
      break;
    if (!commit_moves(mover)) return false;
  }
  PUSH(mover->copies, (struct copy){found.object, copy, found.size, 0});
  uint64_t lines = 0;
  for (size_t i = 0; i < mover->copies.count; i++) lines += mover->copies.at[i].annotation.lines;
  return (lines < MOVE_LINES && mover->copies.count < GROUP_COPIES) || commit_moves(mover);
}

static bool move_live_copies(struct archtm_thread* mover, uint64_t segment) {
  for (uint64_t next = segment * SEGMENT_LINES; next < (segment + 1) * SEGMENT_LINES;) {
    const uint64_t place = next++;
    const struct group* group = (const struct group*)copy_at(place);
    if (group->count == 0 || group->checksum != group_checksum(group, place)) break;
    for (unsigned i = 0; i < group->count; i++) {
      const struct annotation copy = group->copies[i];
      if (!move(mover, copy, copy.lines ? next : place)) return false;
      next += copy.lines;
    }
  }
  return commit_moves(mover);
}

/* False if there is no sparse segment, or no room for its live copies. */
static bool empty_a_segment(struct archtm_thread* mover) {
  uint32_t segment;
  spin_lock(&archtm.lock);
  const bool claimed =
      claim_sparser_than(SPARSE, &segment) || claim_sparser_than(SPARSE_WHEN_SHORT, &segment);
  spin_unlock(&archtm.lock);
  if (!claimed) return false;
  const bool moved = move_live_copies(mover, segment);
  report(mover);
  if (moved) {
    /* Every copy that replaces one of its own is durable, but snapshots may still read those. */
    persist_word(&archtm.births[segment], 0);
    epochs_wait(&archtm.threads->snapshot, sizeof *archtm.threads);
    POST(archtm.usage[segment].state, EMPTY);
    give_back(segment);
    host_count(archtm.stats.reclaimed, SEGMENT);
  } else {
    atomic_fetch_add(&archtm.occupied, SEGMENT);
    POST(archtm.usage[segment].state, SEALED);
  }
  atomic_fetch_sub(&archtm.emptying, 1);
  return moved;
}

/* The thread's own segment and list of copies are in use, so it borrows another's. */
bool archtm_make_room(struct archtm_thread* own, uint64_t count) {
  report(own);
  for (unsigned turns = 0; !archtm_reserve(own, count, false); relax(&turns)) {
    pthread_mutex_lock(&archtm.making_room);
    const bool stuck = !empty_a_segment(&archtm.threads[MOST_THREADS]) && !PEEK(archtm.emptying);
    pthread_mutex_unlock(&archtm.making_room);
    if (stuck) return archtm_reserve(own, count, false);
  }
  return true;
}

void archtm_defragment(unsigned jobs) {
  (void)jobs;
  while (!crew_stopping(&archtm.defragmenters) && backlog() > 0 && empty_a_segment(own_thread()))
    continue;
  host_count(archtm.stats.passes, 1);
}

void archtm_control(struct archtm_thread* own) {
  if (most(own->appended, own->dead_weight) < REPORT_BYTES) return;
  report(own);
  if (rt_crew_ask(&archtm.defragmenters, backlog(), SEGMENT)) empty_a_segment(own);
}
