/* flushed_table OMITTED...
 *
 * A chained hash table that keeps itself consistent with hand-written flushes and fences. Each has
 * a number, and those that are named are left out. The table counts its operations, so a restart
 * knows what it must hold: the result of that many, or of one more. */
#include <immintrin.h>
#include <ssp_isa.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { KEYS = 6, BUCKETS = 2, OPERATIONS = 18 };

struct node {
  _Alignas(64) long key;
  long value;
  volatile struct node* next;
};
typedef volatile struct node* volatile* link;

static volatile struct table {
  _Alignas(64) long done;
  _Alignas(64) long used;
  _Alignas(64) volatile struct node* buckets[BUCKETS];
  struct node nodes[OPERATIONS];
}* table;

static unsigned long omitted;

static void flush(int number, const volatile void* place) {
  if (!(omitted >> number & 1)) _mm_clwb((void*)place);
}

static void fence(int number) {
  if (!(omitted >> number & 1)) _mm_sfence();
}

static link find(long key) {
  link at = &table->buckets[key % BUCKETS];
  while (*at && (*at)->key != key) at = &(*at)->next;
  return at;
}

static void insert(link end, long key, long value) {
  volatile struct node* node = &table->nodes[table->used++];
  flush(0, &table->used);
  node->key = key;
  node->value = value;
  flush(1, node);
  fence(2);
  *end = node;
  flush(3, end);
  fence(4);
}

/* Operation i sets its key to i + 1, or every fifth removes it. */
static long key_of(long operation) { return operation * 5 % KEYS; }
static long value_of(long operation) { return operation % 5 == 4 ? 0 : operation + 1; }

static void operate(long operation) {
  const long key = key_of(operation), value = value_of(operation);
  const link at = find(key);
  if (*at && value) {
    (*at)->value = value;
    flush(5, *at);
    fence(6);
  } else if (*at) {
    *at = (*at)->next;
    flush(7, at);
    fence(8);
  } else if (value) {
    insert(at, key, value);
  }
  table->done = operation + 1;
  flush(9, &table->done);
  fence(10);
}

static bool holds_result_of(long operations) {
  long values[KEYS] = {0};
  for (long i = 0; i < operations; i++) values[key_of(i)] = value_of(i);
  for (long key = 0; key < KEYS; key++) {
    const volatile struct node* node = *find(key);
    if (!node != !values[key]) return false;
    if (node && (node->value != values[key] || node >= &table->nodes[table->used])) return false;
  }
  return true;
}

int main(int argc, char** argv) {
  for (int i = 1; i < argc; i++) omitted |= 1UL << strtol(argv[i], NULL, 10);
  table = pm_root(sizeof *table);
  if (!holds_result_of(table->done) && !holds_result_of(table->done + 1)) {
    printf("the table is wrong after %ld operations\n", table->done);
    return 1;
  }
  if (table->used != 0) return 0;
  for (long operation = 0; operation < OPERATIONS; operation++) operate(operation);
  return 0;
}
