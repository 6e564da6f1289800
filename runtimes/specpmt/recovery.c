/* Rebuilds the heap from the log, oldest record first. */
#include <stdlib.h>

#include "specpmt.h"

struct stamped {
  uint64_t stamp;
  struct record record;
};

struct history {
  struct stamped* at;
  size_t count;
};

static void* require_memory(void* memory) {
  if (!memory) host_die("out of DRAM while reading SpecPMT's log");
  return memory;
}

static size_t end_of_run(const struct history* history, size_t start) {
  size_t end = least(start + 1, history->count);
  while (end < history->count && history->at[end - 1].stamp <= history->at[end].stamp) end++;
  return end;
}

/* Each chunk is nearly in order, so this merges the runs that it finds. */
static void sort(struct history* history) {
  struct stamped* spare = require_memory(malloc((history->count + 1) * sizeof *spare));
  while (end_of_run(history, 0) < history->count) {
    struct stamped* from = history->at;
    for (size_t to = 0; to < history->count;) {
      const size_t middle = end_of_run(history, to), end = end_of_run(history, middle);
      for (size_t a = to, b = middle; to < end; to++)
        spare[to] =
            b == end || (a < middle && from[a].stamp <= from[b].stamp) ? from[a++] : from[b++];
    }
    history->at = spare;
    spare = from;
  }
  free(spare);
}

/* The records from the tail to `end`, oldest first. */
static struct history read_history(uint64_t end) {
  struct history history = {0};
  uint64_t position = PEEK(specpmt.log.tail);
  size_t capacity = 0;
  for (struct record record; (record = rt_log_next(&specpmt.log, &position, end)).words;) {
    if (history.count == capacity) {
      capacity = most(2 * capacity, 256);
      history.at = require_memory(realloc(history.at, capacity * sizeof *history.at));
    }
    history.at[history.count++] = (struct stamped){record.body[0], record};
  }
  sort(&history);
  return history;
}

static void clear_data(void) {
  const uint64_t extent = PEEK(rt_heap_extent);
  for (__m128i* line = (__m128i*)specpmt.data; line < (__m128i*)(specpmt.data + extent);
       line += 4) {
    const __m128i any = (line[0] | line[1]) | (line[2] | line[3]);
    if (any[0] | any[1]) line[0] = line[1] = line[2] = line[3] = _mm_setzero_si128();
  }
}

/* It changes nothing that it reads, so it may be cut and run again. */
void specpmt_recover(void) {
  /* What lies past the last record is skipped for good, since a torn one may be there. */
  POST(specpmt.log.tail, specpmt.anchor->tail);
  POST(specpmt.log.floor, specpmt.anchor->tail);
  const struct history history = read_history(specpmt.anchor->limit);
  struct specpmt_thread* own = own_thread();
  clear_data();
  for (size_t i = 0; i < history.count; i++) {
    const struct record record = history.at[i].record;
    for (const uint64_t* entry = record.body + 1; entry < record.body + record.words;
         entry += entry_words(*entry)) {
      copy_bytes(specpmt.data + range_offset(*entry), entry + 1, range_size(*entry));
      specpmt_cover(own, *entry, history.at[i].stamp);
    }
  }
  host_count(specpmt.stats.replayed, history.count);
  start_clock_after(history.count ? history.at[history.count - 1].stamp : 0);
  free(history.at);
  specpmt.lap_end = PEEK(specpmt.log.head);
  host_count(specpmt.stats.log_bytes, ring_used(&specpmt.log));
}
