/* File-server mixes after Filebench's personalities. A transaction opens a file, reads or writes
 * it, and closes it. Under gpmo and lpmo each file is an object of its own. */
#include <inttypes.h>
#include <stdlib.h>

#include "../common/spin.h"
#include "storage.h"

#define MAX_APPEND (16u << 10)
#define POOL_OFFSETS 512

enum kind { REWRITE, RENEW, APPEND, LOG, READ_WHOLE, KINDS };

struct file_entry {
  struct shared_lock lock;
  struct state state; /* What the file should have. */
};

uint64_t file_kib = 16, room_kib;

static uint64_t per_cycle[KINDS], cycle_length;
static uint64_t* word_pool;
static struct file_entry* entries;
static __thread char* buffer;

static const char* contents(uint64_t number, uint64_t version) {
  return (const char*)&word_pool[(scramble(number) + version) % POOL_OFFSETS];
}

static void require_state(uint64_t number, struct state state) {
  CHECK(!memcmp(&state, &entries[number].state, sizeof state),
        "file %" PRIu64 " should be as its last write left it", number);
}

/* An append that would overflow the file empties it first. */
static void write_file(uint64_t number, bool truncate_first, uint64_t bytes) {
  if (bytes > capacity(number)) bytes = capacity(number);
  struct file* file = open_file(number, true);
  BEGIN_ACCESS();
  const struct state old = READ(file->state);
  if (options.check) require_state(number, old);
  const bool renews = truncate_first || old.length + bytes > capacity(number);
  const uint64_t offset = renews ? 0 : old.length;
  const struct state state = {old.version + renews, offset + bytes};
  WRITE_BYTES(file->bytes + offset, contents(number, state.version) + offset, bytes);
  WRITE_BYTES(&file->state, &state, sizeof state);
  END_ACCESS(file, true);
  close_file(number, file);
  entries[number].state = state;
}

/* Into the thread's buffer. */
static struct state read_file(uint64_t number) {
  if (!buffer) buffer = volatile_array(max_file_bytes(), 1);
  struct file* file = open_file(number, false);
  BEGIN_ACCESS();
  const struct state state = READ(file->state);
  CHECK(state.length <= capacity(number), "file %" PRIu64 " is too long", number);
  READ_BYTES(buffer, file->bytes, state.length);
  END_ACCESS(file, false);
  close_file(number, file);
  return state;
}

/* Compares one word in each `stride` bytes. */
static struct state check_file(uint64_t number, uint64_t stride) {
  const struct state state = read_file(number);
  const char* wanted = contents(number, state.version);
  for (uint64_t at = 0; at < state.length; at += stride)
    CHECK(!memcmp(buffer + at, wanted + at, 8), "file %" PRIu64 " has wrong bytes", number);
  return state;
}

static void transaction(uint64_t index) {
  struct random random = random_stream(options.seed, index);
  enum kind kind = REWRITE;
  for (uint64_t place = index % cycle_length; place >= per_cycle[kind];) place -= per_cycle[kind++];
  const uint64_t number = kind == LOG ? log_number() : random_below(&random, options.size);
  struct file_entry* entry = &entries[number];
  if (kind == READ_WHOLE) {
    shared_acquire(&entry->lock);
    const struct state state = check_file(number, PAGE);
    if (options.check) require_state(number, state);
    shared_release(&entry->lock);
    return;
  }
  const uint64_t bytes = kind == REWRITE ? usual_length(number)
                                         : LINE * (1 + random_below(&random, MAX_APPEND / LINE));
  exclusive_acquire(&entry->lock);
  write_file(number, kind <= RENEW, bytes);
  exclusive_release(&entry->lock);
}

static void build(void) {
  for (uint64_t number = 0; number <= log_number(); number++) {
    create_file(number);
    if (read_file(number).version == 0) write_file(number, true, usual_length(number));
  }
  mark_heap_built();
}

static void read_options(int argc, char** argv) {
  static const char* const kinds[] = {"rewrites", "renewals", "appends", "logs", "reads"};
  for (enum kind kind = REWRITE; kind < KINDS; kind++)
    accept_flag((struct flag){kinds[kind], &per_cycle[kind], .most = 1000});
  accept_flag((struct flag){"file-kib", &file_kib, 1, 4096, .shapes_heap = true});
  accept_flag((struct flag){"room-kib", &room_kib, 0, 4096, .shapes_heap = true});
  parse_options("files", argc, argv);
  for (enum kind kind = REWRITE; kind < KINDS; kind++) cycle_length += per_cycle[kind];
  if (cycle_length == 0) refuse("give at least one of --reads, --rewrites and the other kinds");
}

int main(int argc, char** argv) {
  read_options(argc, argv);
  SETUP_BEGIN();
  open_files();
  const uint64_t words = POOL_OFFSETS + max_file_bytes() / sizeof *word_pool;
  word_pool = volatile_array(words, sizeof *word_pool);
  for (uint64_t i = 0; i < words; i++) word_pool[i] = scramble(i);
  entries = aligned_alloc(LINE, (options.size + 1) * sizeof *entries);
  if (!entries) refuse("out of volatile memory: lower --size");
  memset(entries, 0, (options.size + 1) * sizeof *entries);
  if (!heap_is_built()) build();
  for (uint64_t number = 0; options.check && number <= log_number(); number++)
    entries[number].state = check_file(number, sizeof *word_pool);

  run_transactions(transaction);

  if (!options.check) return report_unchecked(), 0;
  uint64_t digest = 0;
  for (uint64_t number = 0; number <= log_number(); number++) {
    const struct state state = check_file(number, sizeof *word_pool);
    require_state(number, state);
    digest = scramble(digest + state.version) + state.length;
  }
  report(options.size, digest);
  return 0;
}
