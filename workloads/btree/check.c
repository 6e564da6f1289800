/* Checks each tree's order, balance and chain of leaves. */
#include "btree.h"

struct walk {
  unsigned shard;
  const struct node* last_leaf;
  struct cell_census records;
};

static uint64_t value_in(struct walk* walk, union slot slot) {
  if (!textbook) return slot.value;
  visit_cell(&walk->records, slot.record);
  return READ(*slot.record);
}

/* The subtree may hold keys in [low, high). */
static void walk_node(struct walk* walk, const struct node* node, const struct node* parent,
                      uint64_t low, uint64_t high) {
  visit_node(node, node_bytes);
  const unsigned count = READ(node->count), height = READ(node->height);
  CHECK(parent ? height == READ(parent->height) - 1 : height < MAX_HEIGHT,
        "node %p has the wrong height", (const void*)node);
  CHECK(count >= (parent ? min_keys : 1) && count <= max_keys, "node %p has %u keys",
        (const void*)node, count);
  for (unsigned i = 0; i < count; i++) {
    const uint64_t key = READ(node->keys[i]);
    CHECK(key >= low && key < high && (i == 0 || key > READ(node->keys[i - 1])),
          "key %" PRIu64 " is out of order", key);
    CHECK(shard_of(key) == walk->shard, "key %" PRIu64 " is in the wrong shard", key);
    if (height == 0) visit_pair(key, value_in(walk, READ(slots(node)[i])));
  }
  if (height == 0) {
    CHECK(!walk->last_leaf || child_of(walk->last_leaf, NEXT_LEAF) == node,
          "the chain of leaves misses %p", (const void*)node);
    walk->last_leaf = node;
    return;
  }
  for (unsigned i = 0; i <= count; i++)
    walk_node(walk, child_of(node, i), node, i > 0 ? READ(node->keys[i - 1]) : low,
              i < count ? READ(node->keys[i]) : high);
}

void btree_walk(void) {
  for (unsigned shard = 0; shard < shard_count; shard++) {
    const struct node* root = READ(shards[shard].root);
    struct walk walk = {.shard = shard};
    if (textbook) walk.records = begin_cell_census(&record_cells[shard], sizeof(uint64_t));
    if (root) {
      walk_node(&walk, root, NULL, 0, UINT64_MAX);
      CHECK(!child_of(walk.last_leaf, NEXT_LEAF), "the chain of leaves runs past the last");
    }
    if (textbook) end_cell_census(&walk.records, &record_cells[shard], READ(shards[shard].records));
  }
}
