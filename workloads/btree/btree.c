#include "btree.h"

/* One level of the path from the root to a key. */
struct step {
  struct node* node;
  unsigned at;
};

/* Key i moves with slot i in a leaf, and with the child to its right otherwise. */
static unsigned slot_shift(const struct node* node) { return READ(node->height) != 0; }

static struct node* new_node(unsigned height) {
  struct node* node = tx_alloc(node_bytes);
  WRITE(node->count, 0);
  WRITE(node->height, height);
  return node;
}

static void insert_at(struct node* node, unsigned at, uint64_t key, union slot slot) {
  const unsigned count = READ(node->count), shift = slot_shift(node);
  for (unsigned i = count; i > at; i--) {
    WRITE(node->keys[i], READ(node->keys[i - 1]));
    WRITE(slots(node)[i + shift], READ(slots(node)[i + shift - 1]));
  }
  WRITE(node->keys[at], key);
  WRITE(slots(node)[at + shift], slot);
  WRITE(node->count, count + 1);
}

static void remove_at(struct node* node, unsigned at) {
  const unsigned count = READ(node->count) - 1, shift = slot_shift(node);
  for (unsigned i = at; i < count; i++) {
    WRITE(node->keys[i], READ(node->keys[i + 1]));
    WRITE(slots(node)[i + shift], READ(slots(node)[i + shift + 1]));
  }
  WRITE(node->count, count);
}

/* Appends to `to` the keys of `from`, from `first` on, with their slots. */
static void append(struct node* to, const struct node* from, unsigned first) {
  const unsigned end = READ(from->count), shift = slot_shift(from);
  unsigned count = READ(to->count);
  for (unsigned i = first; i < end; i++, count++) {
    WRITE(to->keys[count], READ(from->keys[i]));
    WRITE(slots(to)[count + shift], READ(slots(from)[i + shift]));
  }
  WRITE(to->count, count);
}

/* Moves the upper half of a full node to a new one. The key at min_keys separates the two. */
static struct node* split(struct node* node) {
  struct node* right = new_node(READ(node->height));
  if (READ(node->height) == 0) {
    append(right, node, min_keys);
    WRITE(slots(right)[NEXT_LEAF], READ(slots(node)[NEXT_LEAF]));
    WRITE(slots(node)[NEXT_LEAF].child, right);
  } else {
    WRITE(slots(right)[0], READ(slots(node)[min_keys + 1]));
    append(right, node, min_keys + 1);
  }
  WRITE(node->count, min_keys);
  return right;
}

static void insert(struct shard* shard, const struct step* path, uint64_t key, union slot slot) {
  for (unsigned height = 0;; height++) {
    struct node* node = path[height].node;
    const unsigned at = path[height].at;
    if (READ(node->count) < max_keys) {
      insert_at(node, at, key, slot);
      return;
    }
    const uint64_t separator = READ(node->keys[min_keys]);
    struct node* right = split(node);
    if (at <= min_keys)
      insert_at(node, at, key, slot);
    else
      insert_at(right, at - min_keys - slot_shift(node), key, slot);
    key = separator;
    slot.child = right;
    if (node == READ(shard->root)) {
      struct node* root = new_node(height + 1);
      WRITE(slots(root)[0].child, node);
      insert_at(root, 0, key, slot);
      WRITE(shard->root, root);
      return;
    }
  }
}

/* The next three functions act on the two children either side of the parent's key `at`. */
static void borrow_from_left(struct node* parent, unsigned at) {
  struct node *left = child_of(parent, at), *right = child_of(parent, at + 1);
  const unsigned last = READ(left->count) - 1;
  if (READ(left->height) == 0) {
    insert_at(right, 0, READ(left->keys[last]), READ(slots(left)[last]));
  } else {
    insert_at(right, 0, READ(parent->keys[at]), READ(slots(right)[0]));
    WRITE(slots(right)[0], READ(slots(left)[last + 1]));
  }
  WRITE(parent->keys[at], READ(left->keys[last]));
  WRITE(left->count, last);
}

static void borrow_from_right(struct node* parent, unsigned at) {
  struct node *left = child_of(parent, at), *right = child_of(parent, at + 1);
  if (READ(left->height) == 0) {
    insert_at(left, READ(left->count), READ(right->keys[0]), READ(slots(right)[0]));
    WRITE(parent->keys[at], READ(right->keys[1]));
  } else {
    insert_at(left, READ(left->count), READ(parent->keys[at]), READ(slots(right)[0]));
    WRITE(parent->keys[at], READ(right->keys[0]));
    WRITE(slots(right)[0], READ(slots(right)[1]));
  }
  remove_at(right, 0);
}

static void merge(struct node* parent, unsigned at) {
  struct node *left = child_of(parent, at), *right = child_of(parent, at + 1);
  if (READ(left->height) == 0)
    WRITE(slots(left)[NEXT_LEAF], READ(slots(right)[NEXT_LEAF]));
  else
    insert_at(left, READ(left->count), READ(parent->keys[at]), READ(slots(right)[0]));
  append(left, right, 0);
  remove_at(parent, at);
  tx_free(right);
}

static void refill(struct node* parent, unsigned child) {
  if (child > 0 && READ(child_of(parent, child - 1)->count) > min_keys)
    borrow_from_left(parent, child - 1);
  else if (child < READ(parent->count) && READ(child_of(parent, child + 1)->count) > min_keys)
    borrow_from_right(parent, child);
  else
    merge(parent, child > 0 ? child - 1 : 0);
}

static void erase(struct shard* shard, const struct step* path) {
  struct node* root = READ(shard->root);
  remove_at(path[0].node, path[0].at);
  for (; path->node != root && READ(path->node->count) < min_keys; path++)
    refill(path[1].node, path[1].at);
  if (READ(root->count) > 0) return;
  WRITE(shard->root, READ(root->height) ? child_of(root, 0) : NULL);
  tx_free(root);
}

/* How many of the node's keys are at most `key`. */
static unsigned rank(const struct node* node, uint64_t key) {
  const unsigned count = READ(node->count);
  unsigned at = 0;
  while (at < count && READ(node->keys[at]) <= key) at++;
  return at;
}

static uint64_t* new_record(struct shard* shard, uint64_t value) {
  uint64_t* record = cell_alloc(&record_cells[shard - shards], sizeof *record);
  WRITE(*record, value);
  WRITE(shard->records, READ(shard->records) + 1);
  return record;
}

static void free_record(struct shard* shard, uint64_t* record) {
  cell_free(&record_cells[shard - shards], record);
  WRITE(shard->records, READ(shard->records) - 1);
}

void btree_toggle(uint64_t key, uint64_t value) {
  struct shard* shard = &shards[shard_of(key)];
  struct node* node = READ(shard->root);
  if (!node) {
    node = new_node(0);
    WRITE(slots(node)[NEXT_LEAF].child, NULL);
    WRITE(shard->root, node);
  }
  struct step path[MAX_HEIGHT]; /* Indexed by height. */
  for (unsigned height = READ(node->height); height > 0; height--) {
    path[height] = (struct step){node, rank(node, key)};
    node = child_of(node, path[height].at);
  }
  const unsigned at = rank(node, key);
  const bool found = at > 0 && READ(node->keys[at - 1]) == key;
  path[0] = (struct step){node, at - found};
  if (found) {
    if (textbook) free_record(shard, READ(slots(node)[at - 1].record));
    erase(shard, path);
  } else if (textbook) {
    insert(shard, path, key, (union slot){.record = new_record(shard, value)});
  } else {
    insert(shard, path, key, (union slot){.value = value});
  }
}
