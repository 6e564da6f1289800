/* Rebuilds the table from the copies' annotations. */
#include "archtm.h"

/* Points the table at a segment's committed copies, where they are the newest so far. */
static uint64_t scan_segment(uint64_t segment, uint64_t* newest) {
  uint64_t groups = 0;
  for (uint64_t next = segment * SEGMENT_LINES; next < (segment + 1) * SEGMENT_LINES; groups++) {
    const uint64_t place = next++;
    struct group* group = (struct group*)copy_at(place);
    if (group->count == 0 || group->checksum != group_checksum(group, place)) break;
    *newest = most(*newest, group->stamp);
    if (group->stamp > archtm.committed[group->thread].stamp) {
      /* The thread's next commit would cover it. The groups behind it go with it. */
      persist_word(&group->checksum, ~group->checksum);
      break;
    }
    for (unsigned i = 0; i < group->count; i++) {
      const struct annotation copy = group->copies[i];
      const struct found found = find_object(copy.object * LINE);
      struct object* object = found.object;
      if (group->stamp > object->stamp) {
        const uint64_t word = PEEK(object->word);
        if (object->stamp)
          archtm.usage[place_of(word) / SEGMENT_LINES].weight -=
              weight_of(kind_of(word), found.size);
        archtm.usage[segment].weight += weight_of(copy.kind, found.size);
        object->stamp = group->stamp;
        POST(object->word, next_word(0, copy.kind, copy.lines ? next : place));
      }
      next += copy.lines;
    }
  }
  return groups;
}

void archtm_recover(void) {
  uint64_t newest = 0, groups = 0, used = 0;
  for (uint64_t segment = 0; segment < archtm.segments; segment++) {
    if (!archtm.births[segment]) continue;
    while (archtm.untouched < segment) PUSH(archtm.emptied, archtm.untouched++);
    archtm.untouched++;
    used++;
    POST(archtm.usage[segment].state, SEALED);
    newest = most(newest, archtm.births[segment]);
    groups += scan_segment(segment, &newest);
  }
  for (unsigned thread = 0; thread <= MOST_THREADS; thread++)
    newest = most(newest, archtm.committed[thread].stamp);
  start_clock_after(newest);
  POST(archtm.used, used);
  POST(archtm.occupied, used * SEGMENT);
  uint64_t live = 0;
  for (uint64_t segment = 0; segment < archtm.untouched; segment++)
    live += archtm.usage[segment].weight;
  POST(archtm.live, live);
  host_count(archtm.stats.scanned, groups);
}
