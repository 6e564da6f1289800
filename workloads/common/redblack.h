/* A red-black tree with parent pointers and one line for each node. Leaves are NULL: a shared
 * sentinel would be a line that deletions write. */
#ifndef WORKLOADS_REDBLACK_H
#define WORKLOADS_REDBLACK_H

#include "access.h"

struct rb_node {
  uint64_t key, value;
  struct rb_node *child[2], *parent; /* The child with the lower keys comes first. */
  uint64_t red;
};

struct rb_tree {
  _Alignas(LINE) struct rb_node* root;
};

/* Where a key is, or would go if `node` is NULL. Any change to the tree makes it stale. */
struct rb_place {
  struct rb_node *node, *parent, **link;
};

static inline struct rb_place rb_seek(struct rb_tree* tree, uint64_t key) {
  struct rb_place place = {.link = &tree->root};
  while ((place.node = READ(*place.link))) {
    const uint64_t here = READ(place.node->key);
    if (here == key) break;
    place.parent = place.node;
    place.link = &place.node->child[key > here];
  }
  return place;
}

void rb_insert(struct rb_tree* tree, const struct rb_place* place, uint64_t key, uint64_t value);
void rb_erase(struct rb_tree* tree, struct rb_node* node);

/* Checks the shape, adds the nodes to the census, and shows each pair to `visit`. */
typedef void rb_visitor(uint64_t key, uint64_t value);
void rb_walk(const struct rb_tree* tree, rb_visitor* visit);

/* The same for a tree that has its own kind of leaf, and accounts for its own nodes. */
struct rb_walker {
  const struct rb_node* leaf;
  void (*visit_node)(const struct rb_node* node);
  rb_visitor* visit_pair;
};
void rb_walk_from(const struct rb_node* root, const struct rb_walker* walker);

#endif
