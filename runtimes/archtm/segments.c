/* The space for copies: handing segments out, and defragmenting them. */
#include <stdlib.h>

#include "archtm.h"

/* Commits leave these to the defragmenter. */
#define HELD_BACK 4
/* A segment is emptied if it is less full than this, in percent; or than the second, once space is
 * short. One that the defragmenter has filled is fuller than both. */
#define SPARSE 50
#define SPARSE_WHEN_SHORT 75
/* The defragmenter commits when it has this many lines, or a group. Writers wait for them. */
#define MOVE_LINES 64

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
  if (own->end) PUSH(own->filled, own->end / SEGMENT_LINES - 1);
  const uint32_t segment = own->reserved.at[--own->reserved.count];
  POST(archtm.states[segment], OPEN);
  persist_word(&archtm.births[segment], own->stamp);
  own->next = segment * SEGMENT_LINES;
  own->end = own->next + SEGMENT_LINES;
}

void archtm_plan_next_pass(void) {
  const uint64_t used = PEEK(archtm.used);
  const uint64_t growth = most(archtm.defragment_bytes / SEGMENT, used / 2);
  POST(archtm.defragment_at, used + most(least(growth, empty_segments() / 2), 1));
}

struct pass {
  struct archtm_thread* mover;
  uint64_t segments; /* Those that were ever used when it began. */
  /* For each, the bytes of its live copies, with their share of the annotations. */
  uint32_t* live;
  bool* chosen;
  uint64_t lines; /* That the mover has locked. */
};

/* Calls `visit` for each object whose copy is in a chosen segment, in the order of locking. */
static void visit_chosen(struct pass* pass, void (*visit)(struct pass*, struct found, uint64_t)) {
  const uint64_t extent = PEEK(rt_heap_extent);
  for (uint64_t offset = 0; offset < extent;) {
    const struct found found = find_object(offset);
    const uint64_t word = PEEK(found.object->word), segment = place_of(word) / SEGMENT_LINES;
    if (kind_of(word) != UNWRITTEN && segment < pass->segments && pass->chosen[segment])
      visit(pass, found, word);
    offset += found.size;
  }
}

static void weigh(struct pass* pass, struct found found, uint64_t word) {
  pass->live[place_of(word) / SEGMENT_LINES] +=
      (kind_of(word) == DATA ? found.size : 0) + LINE / GROUP_COPIES + 1;
}

static void commit_moves(struct pass* pass) {
  if (pass->mover->copies.count) archtm_commit_copies(pass->mover, true);
  pass->lines = 0;
}

static void move(struct pass* pass, struct found found, uint64_t seen) {
  const uint64_t word = lock_object(found.object);
  if ((word ^ seen) & ~LOCKED) {
    POST(found.object->word, word);
    return;
  }
  const uint16_t lines = kind_of(word) == DATA ? found.size / LINE : 0;
  PUSH(pass->mover->copies,
       (struct copy){found.object, {found.start / LINE, lines, kind_of(word)}, 0});
  pass->lines += lines;
  if (pass->lines >= MOVE_LINES || pass->mover->copies.count == GROUP_COPIES) commit_moves(pass);
}

/* Chooses as many sparse segments as the mover can get room for, and returns how many. A segment's
 * end and short groups waste less than a quarter. */
static uint64_t choose(struct pass* pass, bool* sparse) {
  uint64_t count = 0, bytes = 0;
  for (uint64_t segment = 0; segment < pass->segments; segment++) {
    const uint64_t more = bytes + pass->live[segment];
    pass->chosen[segment] =
        sparse[segment] &&
        archtm_reserve(pass->mover, (more + more / 4 + SEGMENT - 1) / SEGMENT, true);
    if (!pass->chosen[segment]) continue;
    sparse[segment] = false;
    bytes = more;
    count++;
  }
  return count;
}

/* Every copy that replaces one of theirs is durable by now. */
static void empty_chosen(const struct pass* pass) {
  for (uint64_t segment = 0; segment < pass->segments; segment++) {
    if (!pass->chosen[segment]) continue;
    archtm.births[segment] = 0;
    host_flush(&archtm.births[segment], sizeof *archtm.births);
  }
  host_fence();
  for (uint64_t segment = 0; segment < pass->segments; segment++) {
    if (!pass->chosen[segment]) continue;
    POST(archtm.states[segment], EMPTY);
    give_back(segment);
  }
}

static void defragment(void) {
  struct pass pass = {.mover = &archtm.threads[MOST_THREADS]};
  spin_lock(&archtm.lock);
  pass.segments = archtm.untouched;
  spin_unlock(&archtm.lock);
  pass.live = calloc(pass.segments + 1, sizeof *pass.live);
  pass.chosen = calloc(pass.segments + 1, 2 * sizeof(bool));
  if (!pass.live || !pass.chosen) host_die("out of DRAM while defragmenting");
  bool* sparse = pass.chosen + pass.segments;

  /* A sealed segment gains no live copy. */
  for (uint64_t segment = 0; segment < pass.segments; segment++)
    pass.chosen[segment] = PEEK(archtm.states[segment]) == SEALED;
  visit_chosen(&pass, weigh);
  const unsigned percent =
      empty_segments() < archtm.segments / 8 + HELD_BACK ? SPARSE_WHEN_SHORT : SPARSE;
  for (uint64_t segment = 0; segment < pass.segments; segment++)
    sparse[segment] = pass.chosen[segment] && pass.live[segment] < SEGMENT * percent / 100;
  while (!worker_stopping(&archtm.defragmenter) && choose(&pass, sparse)) {
    visit_chosen(&pass, move);
    commit_moves(&pass);
    empty_chosen(&pass);
    while (pass.mover->reserved.count)
      give_back(pass.mover->reserved.at[--pass.mover->reserved.count]);
  }
  free(pass.live);
  free(pass.chosen);
  archtm_plan_next_pass();
  atomic_fetch_add(&archtm.passes, 1);
  host_count(archtm.stats.passes, 1);
}

void archtm_defragment(uint64_t passes) {
  pthread_mutex_lock(&archtm.defragmenting);
  if (PEEK(archtm.passes) == passes) defragment();
  pthread_mutex_unlock(&archtm.defragmenting);
}
