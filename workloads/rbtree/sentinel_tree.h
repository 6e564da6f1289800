/* The red-black tree as Cormen, Leiserson, Rivest and Stein teach it. A sentinel stands for every
 * leaf, a deletion relinks the successor, and colours are stored whether they change or not. */
#ifndef WORKLOADS_RBTREE_SENTINEL_TREE_H
#define WORKLOADS_RBTREE_SENTINEL_TREE_H

#include "../common/cells/cells.h"
#include "../common/redblack.h"

struct sentinel_tree {
  _Alignas(LINE) struct rb_node* root;
  struct rb_node* nil; /* NULL, as is the root, until the first insertion. */
  uint64_t count;
  struct cells nodes;
};

/* Deletes the key if it is there, and inserts it if not. */
void sentinel_toggle(struct sentinel_tree* tree, uint64_t key, uint64_t value);
/* Checks the shape and the cells, and shows each pair to `visit`. */
void sentinel_walk(const struct sentinel_tree* tree, rb_visitor* visit);

#endif
