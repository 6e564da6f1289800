/* B+-trees, one for each shard of the keys. */
#include "btree.h"

struct shard* shards;
struct cells* record_cells;
uint64_t node_bytes = 256, textbook;
unsigned max_keys, min_keys;

static void open_trees(void) {
  if (node_bytes % LINE)
    refuse("--node-bytes needs a multiple of %d, not %" PRIu64, LINE, node_bytes);
  max_keys = (unsigned)(node_bytes / (sizeof(uint64_t) + sizeof(union slot)) - 1);
  min_keys = max_keys / 2;
  shards = open_heap(shard_count * (sizeof *shards + (textbook ? sizeof *record_cells : 0)));
  record_cells = (struct cells*)&shards[shard_count];
}

int main(int argc, char** argv) {
  static const struct keyed_structure tree = {"btree",  true,         open_trees,
                                              shard_of, btree_toggle, btree_walk};
  accept_flag((struct flag){"node-bytes", &node_bytes, 128, 4096, .shapes_heap = true});
  accept_layout_flag(&textbook);
  return keyed_main(&tree, argc, argv);
}
