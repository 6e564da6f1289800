/* A B+-tree with sorted nodes and linked leaves. Nodes split when they overflow, and
 * borrow or merge when they fall below half full. With --layout textbook a leaf points to records
 * that hold the values, and each tree counts them. */
#ifndef WORKLOADS_BTREE_BTREE_H
#define WORKLOADS_BTREE_BTREE_H

#include "../common/cells/cells.h"
#include "../common/keyed.h"

#define MAX_HEIGHT 16
#define NEXT_LEAF max_keys /* The slot that a leaf has to spare. */

union slot {
  uint64_t value, *record;
  struct node* child;
};

/* In a leaf, slot i is key i's value. Otherwise child i holds the keys in [key i-1, key i). */
struct node {
  uint32_t count, height; /* Leaves have height 0. */
  uint64_t keys[];        /* max_keys of them, and then max_keys + 1 slots. */
};

struct shard {
  _Alignas(LINE) struct node* root;
  uint64_t records;
};

extern struct shard* shards;
extern struct cells* record_cells; /* One allocator for each shard. */
extern uint64_t node_bytes, textbook;
extern unsigned max_keys, min_keys;

static inline union slot* slots(const struct node* node) {
  return (union slot*)&node->keys[max_keys];
}

static inline struct node* child_of(const struct node* node, unsigned at) {
  return READ(slots(node)[at].child);
}

/* The callbacks of struct keyed_structure. */
void btree_toggle(uint64_t key, uint64_t value);
void btree_walk(void);

#endif
