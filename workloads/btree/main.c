/* A B+-tree with sorted nodes and linked leaves. Nodes split when they overflow, and
 * borrow or merge when they fall below half full. With --layout textbook a leaf points to records
 * that hold the values, and each tree counts them. */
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

/* One level of the way down to a key. */
struct step {
  struct node* node;
  unsigned at;
};

static struct shard* shards;
static struct cells* stocks; /* Of records, for each shard. */
static uint64_t node_bytes = 256, textbook;
static unsigned max_keys, min_keys;

static void open_trees(void) {
  if (node_bytes % LINE)
    refuse("--node-bytes needs a multiple of %d, not %" PRIu64, LINE, node_bytes);
  max_keys = (unsigned)(node_bytes / (sizeof(uint64_t) + sizeof(union slot)) - 1);
  min_keys = max_keys / 2;
  shards = open_heap(shard_count * (sizeof *shards + (textbook ? sizeof *stocks : 0)));
  stocks = (struct cells*)&shards[shard_count];
}

static union slot* slots(const struct node* node) { return (union slot*)&node->keys[max_keys]; }

static struct node* child_of(const struct node* node, unsigned at) {
  return READ(slots(node)[at].child);
}

/* Key i travels with slot i in a leaf, and with the child to its right otherwise. */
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
  uint64_t* record = cell_alloc(&stocks[shard - shards], sizeof *record);
  WRITE(*record, value);
  WRITE(shard->records, READ(shard->records) + 1);
  return record;
}

static void free_record(struct shard* shard, uint64_t* record) {
  cell_free(&stocks[shard - shards], record);
  WRITE(shard->records, READ(shard->records) - 1);
}

static void toggle(uint64_t key, uint64_t value) {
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

struct tour {
  unsigned shard;
  const struct node* last_leaf;
  struct cell_census records;
};

static uint64_t value_in(struct tour* tour, union slot slot) {
  if (!textbook) return slot.value;
  visit_cell(&tour->records, slot.record);
  return READ(*slot.record);
}

/* The subtree may hold keys in [low, high). */
static void walk_node(struct tour* tour, const struct node* node, const struct node* parent,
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
    CHECK(shard_of(key) == tour->shard, "key %" PRIu64 " is in the wrong shard", key);
    if (height == 0) visit_pair(key, value_in(tour, READ(slots(node)[i])));
  }
  if (height == 0) {
    CHECK(!tour->last_leaf || child_of(tour->last_leaf, NEXT_LEAF) == node,
          "the chain of leaves misses %p", (const void*)node);
    tour->last_leaf = node;
    return;
  }
  for (unsigned i = 0; i <= count; i++)
    walk_node(tour, child_of(node, i), node, i > 0 ? READ(node->keys[i - 1]) : low,
              i < count ? READ(node->keys[i]) : high);
}

static void walk(void) {
  for (unsigned shard = 0; shard < shard_count; shard++) {
    const struct node* root = READ(shards[shard].root);
    struct tour tour = {.shard = shard};
    if (textbook) tour.records = begin_cell_census(&stocks[shard], sizeof(uint64_t));
    if (root) {
      walk_node(&tour, root, NULL, 0, UINT64_MAX);
      CHECK(!child_of(tour.last_leaf, NEXT_LEAF), "the chain of leaves runs past the last");
    }
    if (textbook) end_cell_census(&tour.records, &stocks[shard], READ(shards[shard].records));
  }
}

int main(int argc, char** argv) {
  static const struct keyed_structure tree = {"btree", true, open_trees, shard_of, toggle, walk};
  accept_flag((struct flag){"node-bytes", &node_bytes, 128, 4096, .shapes_heap = true});
  accept_layout_flag(&textbook);
  return keyed_main(&tree, argc, argv);
}
