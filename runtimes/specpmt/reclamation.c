/* Frees the log's oldest chunks, and copies the entries that no newer one covers to its head. What
 * it writes repeats the newest bytes, so it may be cut at any point. */
#include "specpmt.h"

/* Each byte that a commit logs pays for reading this many, so the log settles at that many times
 * its live records. */
#define PACE 2
/* Threads add to the debt in steps of at most this many bytes. */
#define REPORT_BYTES 2048
/* What is kept is packed into records of at most this share of a chunk. */
#define RECORDS_A_CHUNK 4
#define SMALLEST_RECORD (4 * LINE)

struct reclamation {
  struct specpmt_thread* own;
  uint64_t stamp; /* Above every record that it reads, and below every one that it cannot see. */
  uint64_t most_words; /* Of the record that it is drafting. */
  uint64_t kept, dropped;
};

/* Records are cut to fill their chunks. */
static void begin_record(struct reclamation* pass) {
  struct specpmt_thread* own = pass->own;
  const uint64_t usual = most(specpmt.log.chunk / RECORDS_A_CHUNK, SMALLEST_RECORD);
  const uint64_t room = own->cursor.end - own->cursor.next;
  pass->most_words = (room < SMALLEST_RECORD ? usual : least(room, usual)) / 8 - 1;
  draft_begin(&own->kept);
  *draft_add(&own->kept, 1) = pass->stamp;
}

static void write_record(struct reclamation* pass) {
  struct specpmt_thread* own = pass->own;
  if (own->kept.words.count == 2) return;
  const uint64_t size = draft_size(&own->kept);
  epoch_enter(&own->logging);
  if (!ring_reserve(&specpmt.log, &own->cursor, size, 0))
    host_die("SpecPMT's log has no room to be reclaimed: raise specpmt.log_ratio");
  host_attribute_next(own->cursor.at, size, HOST_CONSOLIDATION);
  log_append(&own->cursor, &own->kept, false);
  if (!specpmt.faults.drop_reclaim_fence) host_fence();
  epoch_leave(&own->logging);
  host_count(specpmt.stats.appended, size);
}

static void keep(struct reclamation* pass, uint64_t offset, const char* bytes, uint64_t size) {
  struct draft* draft = &pass->own->kept;
  pass->kept += size;
  for (uint64_t done = 0, part; done < size; done += part) {
    if (draft->words.count + 2 > pass->most_words) {
      write_record(pass);
      begin_record(pass);
    }
    part = least(size - done, (pass->most_words - draft->words.count - 1) * 8);
    draft_entry(draft, range_of(offset + done, part), bytes + done);
  }
}

/* Keeps the stretches of an entry that no newer one covers. */
static void sift(struct reclamation* pass, const uint64_t* entry, uint64_t stamp) {
  const uint64_t start = range_offset(*entry), end = start + range_size(*entry);
  const char* bytes = (const char*)(entry + 1);
  uint64_t from = start, to = start; /* The stretch so far. */
  for (uint64_t at = start, part; at < end; at += part) {
    part = least(end - at, LINE - at % LINE);
    uint64_t fresh = bits(at % LINE, part) & ~specpmt_covered(at / LINE, stamp);
    pass->dropped += part - count_bits(fresh);
    while (fresh) {
      const unsigned first = lowest_bit(fresh), count = run_length(fresh, first);
      fresh &= ~bits(first, count);
      if (at / LINE * LINE + first != to) {
        keep(pass, from, bytes + (from - start), to - from);
        from = to = at / LINE * LINE + first;
      }
      to += count;
    }
  }
  keep(pass, from, bytes + (from - start), to - from);
}

/* The records that begin in the chunk, and any that follow one which runs past its end. Returns
 * their bytes. */
static uint64_t sift_chunk(struct reclamation* pass, uint64_t start) {
  const struct ring* log = &specpmt.log;
  uint64_t position = start;
  do {
    const uint64_t offset = position % log->capacity;
    const struct record record = rt_record_at(log->base + offset, log->capacity - offset, position);
    if (!record.words) break;
    for (const uint64_t* entry = record.body + 1; entry < record.body + record.words;
         entry += entry_words(*entry))
      sift(pass, entry, record.body[0]);
    position += record_size(record.words);
  } while (position & (log->chunk - 1));
  return position - start;
}

/* Chunks are freed in order. */
static void free_chunk(uint64_t start) {
  struct ring* log = &specpmt.log;
  for (unsigned turns = 0; PEEK(log->tail) != start;) relax(&turns);
  const uint64_t end = start + log->chunk;
  persist_word(&specpmt.anchor->tail, end);
  if (end >= specpmt.lap_end) {
    specpmt.lap_end = PEEK(log->head);
    host_count(specpmt.stats.reclamations, 1);
  }
  POST(log->tail, end);
}

bool specpmt_reclaim_chunk(struct specpmt_thread* own) {
  struct ring* log = &specpmt.log;
  /* Raising the floor both claims the chunk and closes it. */
  uint64_t start = PEEK(log->floor);
  do {
    if (start >= PEEK(log->head)) return false;
  } while (!atomic_compare_exchange_weak(&log->floor, &start, start + log->chunk));
  atomic_fetch_sub(&specpmt.debt, log->chunk);
  struct reclamation pass = {own, .stamp = epochs_wait(&specpmt.threads->logging, sizeof *own)};
  begin_record(&pass);
  const uint64_t read = sift_chunk(&pass, start);
  write_record(&pass);
  free_chunk(start);
  atomic_fetch_add(&specpmt.debt, log->chunk - most(read, LINE));
  host_count(specpmt.stats.reclaimed, read);
  host_count(specpmt.stats.kept_bytes, pass.kept);
  host_count(specpmt.stats.dropped_bytes, pass.dropped);
  host_count(specpmt.stats.log_bytes, ring_used(log));
  return true;
}

void specpmt_reclaim(unsigned jobs) {
  (void)jobs;
  while (!crew_stopping(&specpmt.reclaimers) && PEEK(specpmt.debt) > 0 &&
         specpmt_reclaim_chunk(own_thread()))
    continue;
}

void specpmt_control(struct specpmt_thread* own) {
  if (own->logged < least(REPORT_BYTES, specpmt.reclaim_bytes / 16)) return;
  const int64_t owed = PACE * own->logged;
  own->logged = 0;
  const uint64_t used = ring_used(&specpmt.log);
  host_count(specpmt.stats.log_bytes, used);
  if (used < least(PACE * specpmt.reclaim_bytes, specpmt_headroom() / 4 * 3)) return;
  const int64_t debt = atomic_fetch_add(&specpmt.debt, owed) + owed;
  if (rt_crew_ask(&specpmt.reclaimers, debt, specpmt.log.chunk)) specpmt_reclaim_chunk(own);
}
