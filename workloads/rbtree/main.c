/* Red-black trees, one for each shard of the keys. */
#include "../common/keyed.h"
#include "sentinel_tree.h"

static uint64_t textbook;
static struct rb_tree* shards;
static struct sentinel_tree* textbook_shards;
static unsigned walked_shard;

static void open_trees(void) {
  if (textbook)
    textbook_shards = open_heap(shard_count * sizeof *textbook_shards);
  else
    shards = open_heap(shard_count * sizeof *shards);
}

static void toggle(uint64_t key, uint64_t value) {
  if (textbook) {
    sentinel_toggle(&textbook_shards[shard_of(key)], key, value);
    return;
  }
  struct rb_tree* tree = &shards[shard_of(key)];
  const struct rb_place place = rb_seek(tree, key);
  if (place.node)
    rb_erase(tree, place.node);
  else
    rb_insert(tree, &place, key, value);
}

static void visit(uint64_t key, uint64_t value) {
  CHECK(shard_of(key) == walked_shard, "key %" PRIu64 " is in the wrong shard", key);
  visit_pair(key, value);
}

static void walk(void) {
  for (walked_shard = 0; walked_shard < shard_count; walked_shard++) {
    if (textbook)
      sentinel_walk(&textbook_shards[walked_shard], visit);
    else
      rb_walk(&shards[walked_shard], visit);
  }
}

int main(int argc, char** argv) {
  static const struct keyed_structure tree = {"rbtree", true, open_trees, shard_of, toggle, walk};
  accept_layout_flag(&textbook);
  return keyed_main(&tree, argc, argv);
}
