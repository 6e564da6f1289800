#include "sentinel_tree.h"

static int side_in_parent(const struct rb_node* node) {
  return READ(READ(node->parent)->child[0]) != node;
}

/* Puts `replacement`, which may be the sentinel, in the place of `node` under its parent. */
static void transplant(struct sentinel_tree* tree, const struct rb_node* node,
                       struct rb_node* replacement) {
  struct rb_node* parent = READ(node->parent);
  if (parent == READ(tree->nil))
    WRITE(tree->root, replacement);
  else
    WRITE(parent->child[side_in_parent(node)], replacement);
  WRITE(replacement->parent, parent);
}

static void attach(struct rb_node* parent, int side, struct rb_node* node) {
  WRITE(parent->child[side], node);
  WRITE(node->parent, parent);
}

/* Moves `node` down towards `side`, and its other child up. */
static void rotate(struct sentinel_tree* tree, struct rb_node* node, int side) {
  struct rb_node *pivot = READ(node->child[!side]), *inner = READ(pivot->child[side]);
  WRITE(node->child[!side], inner);
  if (inner != READ(tree->nil)) WRITE(inner->parent, node);
  transplant(tree, node, pivot);
  attach(pivot, side, node);
}

static void insert_fixup(struct sentinel_tree* tree, struct rb_node* node) {
  for (struct rb_node* parent; parent = READ(node->parent), READ(parent->red);) {
    struct rb_node* grandparent = READ(parent->parent);
    const int side = side_in_parent(parent);
    struct rb_node* uncle = READ(grandparent->child[!side]);
    WRITE(grandparent->red, true);
    if (READ(uncle->red)) {
      WRITE(parent->red, false);
      WRITE(uncle->red, false);
      node = grandparent;
      continue;
    }
    if (side_in_parent(node) != side) rotate(tree, node = parent, side);
    parent = READ(node->parent);
    WRITE(parent->red, false);
    rotate(tree, grandparent, !side);
  }
  struct rb_node* root = READ(tree->root);
  WRITE(root->red, false);
}

static void delete_fixup(struct sentinel_tree* tree, struct rb_node* node) {
  while (node != READ(tree->root) && !READ(node->red)) {
    struct rb_node* parent = READ(node->parent);
    const int side = side_in_parent(node);
    struct rb_node* sibling = READ(parent->child[!side]);
    if (READ(sibling->red)) {
      WRITE(sibling->red, false);
      WRITE(parent->red, true);
      rotate(tree, parent, side);
      sibling = READ(parent->child[!side]);
    }
    struct rb_node *near = READ(sibling->child[side]), *far = READ(sibling->child[!side]);
    if (!READ(near->red) && !READ(far->red)) {
      WRITE(sibling->red, true);
      node = parent;
      continue;
    }
    if (!READ(far->red)) {
      rotate(tree, sibling, !side);
      far = sibling;
      sibling = near;
    }
    WRITE(sibling->red, READ(parent->red));
    WRITE(parent->red, false);
    WRITE(far->red, false);
    rotate(tree, parent, side);
    node = READ(tree->root);
  }
  WRITE(node->red, false);
}

static void delete_node(struct sentinel_tree* tree, struct rb_node* node) {
  struct rb_node *nil = READ(tree->nil), *left = READ(node->child[0]);
  struct rb_node *right = READ(node->child[1]), *replacement = left == nil ? right : left;
  bool removed_red = READ(node->red);
  if (left == nil || right == nil) {
    transplant(tree, node, replacement);
  } else {
    struct rb_node* successor = right;
    while (READ(successor->child[0]) != nil) successor = READ(successor->child[0]);
    removed_red = READ(successor->red);
    replacement = READ(successor->child[1]);
    if (successor == right) {
      WRITE(replacement->parent, successor);
    } else {
      transplant(tree, successor, replacement);
      attach(successor, 1, right);
    }
    transplant(tree, node, successor);
    attach(successor, 0, left);
    WRITE(successor->red, READ(node->red));
  }
  if (!removed_red) delete_fixup(tree, replacement);
  cell_free(&tree->nodes, node);
  WRITE(tree->count, READ(tree->count) - 1);
}

void sentinel_toggle(struct sentinel_tree* tree, uint64_t key, uint64_t value) {
  struct rb_node* nil = READ(tree->nil);
  if (!nil) {
    nil = cell_alloc(&tree->nodes, sizeof *nil);
    WRITE(nil->red, false);
    WRITE(tree->nil, nil);
    WRITE(tree->root, nil);
  }
  struct rb_node *parent = nil, **link = &tree->root, *node;
  while ((node = READ(*link)) != nil) {
    const uint64_t here = READ(node->key);
    if (here == key) {
      delete_node(tree, node);
      return;
    }
    parent = node;
    link = &node->child[key > here];
  }
  node = cell_alloc(&tree->nodes, sizeof *node);
  const struct rb_node fresh = {key, value, {nil, nil}, parent, true};
  WRITE(*node, fresh);
  WRITE(*link, node);
  insert_fixup(tree, node);
  WRITE(tree->count, READ(tree->count) + 1);
}

static struct cell_census walked_nodes;

static void visit_packed_node(const struct rb_node* node) { visit_cell(&walked_nodes, node); }

void sentinel_walk(const struct sentinel_tree* tree, rb_visitor* visit) {
  const struct rb_node* nil = READ(tree->nil);
  walked_nodes = begin_cell_census(&tree->nodes, sizeof *nil);
  if (nil) {
    visit_packed_node(nil);
    CHECK(!READ(nil->red), "the sentinel must not be red");
  }
  rb_walk_from(READ(tree->root), &(struct rb_walker){nil, visit_packed_node, visit});
  end_cell_census(&walked_nodes, &tree->nodes, READ(tree->count) + (nil != NULL));
}
