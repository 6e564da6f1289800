#include "metadata.h"

#define FEWEST_SLOTS 4096
/* At the threshold. The rest is for entries of lines, which the threshold does not bound. */
#define SLOTS_AN_ENTRY 4
#define LINE_BUCKETS (LINE / sizeof(uint32_t))

void recow_table_open(struct table* table, uint64_t entries, unsigned tracked) {
  uint64_t slots = FEWEST_SLOTS;
  while (slots < SLOTS_AN_ENTRY * entries) slots *= 2;
  *table = (struct table){.buckets = rt_memory(slots * sizeof *table->buckets),
                          .entries = rt_memory((slots + REACH) * entry_size(tracked)),
                          .slots = slots,
                          .stride = entry_size(tracked),
                          .shift = 64 - lowest_bit(slots)};
}

static struct entry* claim_slot(const struct table* table, uint64_t home, unsigned* distance) {
  for (*distance = 0; *distance < REACH; ++*distance) {
    struct entry* entry = entry_at(table, home + *distance);
    uint64_t word = FREE;
    if (PEEK(entry->word) == FREE &&
        atomic_compare_exchange_strong(&entry->word, &word, PUBLISHING))
      return entry;
  }
  return NULL;
}

/* False if the page's entries are no longer as they were found. */
static bool insert(const struct table* table, struct entry* entry, unsigned distance, uint32_t page,
                   const uint32_t* frames, struct lookup found) {
  entry->page = page;
  entry->source = found.readable ? destination_of(found.readable->shape) : page ^ frames[page];
  entry->shape = entry->age = 0;
  POST(entry->word, USER | LOCKED);
  if (!atomic_compare_exchange_strong(&table->buckets[home_slot(table, page)], &found.bucket,
                                      found.bucket | 1u << distance))
    return false;
  if (state_of(found.word) == SHARED)
    atomic_compare_exchange_strong(&found.readable->word, &found.word,
                                   word_of(KERNEL, version_of(found.word)));
  return true;
}

enum locking recow_lock_page(const struct table* table, uint32_t page, const uint32_t* frames,
                             struct change* change, unsigned* inserted) {
  for (unsigned turns = 0;; relax(&turns)) {
    const struct lookup found = look_up(table, page);
    struct entry* entry = found.user;
    if (entry) {
      if (found.locked || !try_lock(entry)) return ENTRY_HELD;
      if (entry->page != page) {
        unlock_as(entry, USER);
        continue;
      }
      *change = (struct change){entry, most(found.newest, entry_version(entry))};
      return ENTRY_LOCKED;
    }
    unsigned distance;
    entry = claim_slot(table, home_slot(table, page), &distance);
    if (!entry) return NO_SLOT;
    if (insert(table, entry, distance, page, frames, found)) {
      *change = (struct change){entry, found.newest};
      ++*inserted;
      return ENTRY_LOCKED;
    }
    POST(entry->word, FREE);
  }
}

void recow_recycle(const struct table* table, struct entry* entry) {
  const uint64_t home = home_slot(table, entry->page);
  const uint64_t distance = ((char*)entry - (char*)entry_at(table, home)) / table->stride;
  atomic_fetch_add(&table->buckets[home], (1u << REACH) - (1u << distance));
  POST(entry->word, FREE);
}

/* A line of buckets, which starts at this one. */
static bool all_empty(const struct table* table, uint64_t home) {
  const __m128i* line = (const __m128i*)&table->buckets[home];
  const __m128i any = ((line[0] | line[1]) | (line[2] | line[3])) & _mm_set1_epi32(BUCKET_MASK);
  return !(any[0] | any[1]);
}

struct entry* recow_walk(const struct table* table, struct walk* walk) {
  uint64_t home = walk->next_home;
  uint32_t near = walk->near;
  for (const uint64_t slots = table->slots; !near; home++) {
    if (home % LINE_BUCKETS == 0)
      while (home < slots && all_empty(table, home)) home += LINE_BUCKETS;
    if (home == slots) return NULL;
    near = PEEK(table->buckets[home]) & BUCKET_MASK;
  }
  *walk = (struct walk){home, near & (near - 1)};
  return entry_at(table, home - 1 + lowest_bit(near));
}
