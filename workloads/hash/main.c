/* One chained hash table, with at least a bucket for each key. A lock covers a line of buckets and
 * their chains. */
#include "../common/keyed.h"

struct node {
  uint64_t key, value;
  struct node* next;
};

static struct node** buckets;
static uint64_t bucket_count; /* A power of two. */

static uint64_t bucket_of(uint64_t key) { return scramble(~key) & (bucket_count - 1); }

static unsigned lock_of(uint64_t key) { return stripe_of(bucket_of(key)); }

static void open_table(void) {
  bucket_count = 1;
  while (bucket_count < options.size) bucket_count *= 2;
  buckets = open_heap(bucket_count * sizeof *buckets);
}

static void toggle(uint64_t key, uint64_t value) {
  struct node **head = &buckets[bucket_of(key)], *node;
  for (struct node** link = head; (node = READ(*link)); link = &node->next) {
    if (READ(node->key) != key) continue;
    WRITE(*link, READ(node->next));
    tx_free(node);
    return;
  }
  node = tx_alloc(sizeof *node);
  WRITE(node->key, key);
  WRITE(node->value, value);
  WRITE(node->next, READ(*head));
  WRITE(*head, node);
}

static void walk(void) {
  for (uint64_t bucket = 0; bucket < bucket_count; bucket++) {
    for (const struct node* node = READ(buckets[bucket]); node; node = READ(node->next)) {
      visit_node(node, sizeof *node);
      const uint64_t key = READ(node->key);
      CHECK(bucket_of(key) == bucket, "key %" PRIu64 " is in the wrong bucket", key);
      visit_pair(key, READ(node->value));
    }
  }
}

int main(int argc, char** argv) {
  static const struct keyed_structure table = {"hash", false, open_table, lock_of, toggle, walk};
  return keyed_main(&table, argc, argv);
}
