/* YCSB on the system's own LMDB, unmodified, whose map lies inside an object. Keys are hashed, as
 * YCSB's are, so an insertion lands anywhere in the tree and a scan reads a key's neighbours there.
 * Each request is one of LMDB's transactions, and only a psync makes it durable. */
#include <inttypes.h>
#include <lmdb.h>
#include <time.h>

#include "../common/ycsb/ycsb.h"
#include "files.h"

#define SPARE_BYTES (8u << 20) /* For insertions, and the copies that writers make. */

/* A thread's open transaction, and the record that its cursor is on. */
static __thread struct record {
  MDB_txn* transaction;
  MDB_cursor* cursor;
  uint64_t key;
  MDB_val value;
} current;

static MDB_env* environment;
static MDB_dbi tree;
static uint64_t client_us;

static inline void require_lmdb(int error) {
  if (error == MDB_MAP_FULL) fail("LMDB's map is full: lower --tx, or raise --size");
  if (error) fail("LMDB: %s", mdb_strerror(error));
}

static inline void begin_request(unsigned flags) {
  TX_BEGIN();
  require_lmdb(mdb_txn_begin(environment, NULL, flags, &current.transaction));
  require_lmdb(mdb_cursor_open(current.transaction, tree, &current.cursor));
}

static inline void end_request(void) {
  mdb_cursor_close(current.cursor);
  require_lmdb(mdb_txn_commit(current.transaction));
  TX_END();
  /* Sleeping stands for a client's work, and costs the host nothing to simulate. */
  if (client_us) nanosleep(&(struct timespec){.tv_nsec = (long)client_us * 1000}, NULL);
}

uint64_t table_count(void) {
  MDB_stat status;
  require_lmdb(mdb_env_stat(environment, &status));
  return status.ms_entries;
}

void table_open(void) {
  const size_t bytes = (4 * options.size * record_bytes + SPARE_BYTES) / 4096 * 4096;
  data_file = open_heap(bytes);
  require_lmdb(mdb_env_create(&environment));
  require_lmdb(mdb_env_set_mapsize(environment, bytes));
  TX_BEGIN();
  require_lmdb(mdb_env_open(environment, DATA_PATH, MDB_NOSUBDIR | MDB_WRITEMAP | MDB_NOSYNC, 0));
  require_lmdb(mdb_txn_begin(environment, NULL, MDB_RDONLY, &current.transaction));
  require_lmdb(mdb_dbi_open(current.transaction, NULL, 0, &tree));
  require_lmdb(mdb_txn_commit(current.transaction));
  TX_END();
}

static inline MDB_val tree_key(void) { return (MDB_val){sizeof current.key, &current.key}; }

static inline struct record* find(uint64_t key) {
  current.key = scramble(key);
  MDB_val wanted = tree_key();
  const int error = mdb_cursor_get(current.cursor, &wanted, &current.value, MDB_SET);
  CHECK(error != MDB_NOTFOUND, "key %" PRIu64 " should be present", key);
  require_lmdb(error);
  return &current;
}

static inline uint32_t get(const struct record* record, uint64_t* words) {
  CHECK(record->value.mv_size == value_words * sizeof *words, "a value has the wrong size");
  memcpy(words, record->value.mv_data, value_words * sizeof *words);
  return untorn_value_in(words);
}

/* A scan that reaches the end of the tree goes on at its start. */
static inline void get_next(uint64_t* words) {
  MDB_val found;
  if (mdb_cursor_get(current.cursor, &found, &current.value, MDB_NEXT))
    require_lmdb(mdb_cursor_get(current.cursor, &found, &current.value, MDB_FIRST));
  get(&current, words);
}

static inline void store(const uint64_t* words, unsigned flags) {
  MDB_val key = tree_key(), value = {value_words * sizeof *words, (void*)words};
  require_lmdb(mdb_cursor_put(current.cursor, &key, &value, flags));
}

static inline void put(struct record* record, uint32_t value) {
  uint64_t words[MAX_WORDS];
  if (field_words < value_words) get(record, words);
  memcpy(words, &value_pool[value], field_words * sizeof *value_pool);
  store(words, MDB_CURRENT);
}

static inline void append(uint64_t first, uint64_t end) {
  for (uint64_t key = first; key < end; key++) {
    current.key = scramble(key);
    store(&value_pool[initial_value(key)], MDB_NOOVERWRITE);
  }
}

uint32_t table_read(uint64_t first, uint64_t end) {
  uint64_t words[MAX_WORDS];
  begin_request(MDB_RDONLY);
  const uint32_t value = get(find(first), words);
  for (uint64_t key = first + 1; key < end; key++) get_next(words);
  end_request();
  return value;
}

void table_update(uint64_t key, uint32_t value) {
  begin_request(0);
  put(find(key), value);
  end_request();
}

uint32_t table_modify(uint64_t key, uint32_t step) {
  uint64_t words[MAX_WORDS];
  begin_request(0);
  struct record* record = find(key);
  const uint32_t value = get(record, words);
  put(record, (value + step) % VALUES);
  end_request();
  return value;
}

void table_insert(uint64_t first, uint64_t end) {
  begin_request(0);
  append(first, end);
  end_request();
}

uint16_t* table_check(uint64_t spare) {
  const uint64_t count = table_count();
  CHECK(count <= UINT32_MAX, "the count of records is out of range");
  uint16_t* values = volatile_array(count + spare, sizeof *values);
  uint64_t words[MAX_WORDS];
  begin_request(MDB_RDONLY);
  for (uint64_t key = 0; key < count; key++) {
    get(find(key), words);
    values[key] = (uint16_t)(checked_value_in(words, key) + 1);
  }
  end_request();
  return values;
}

int main(int argc, char** argv) {
  accept_flag((struct flag){"client-us", &client_us, .most = 100000});
  return ycsb_main("lmdb", argc, argv);
}
