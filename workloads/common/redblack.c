#include "redblack.h"

#include <inttypes.h>

#include "census.h"

#define MAX_DEPTH 64 /* Twice the logarithm of the most keys. */

enum { LEFT, RIGHT };

static bool is_red(const struct rb_node* node) { return node && READ(node->red); }

static int side_of(const struct rb_node* parent, const struct rb_node* node) {
  return READ(parent->child[LEFT]) == node ? LEFT : RIGHT;
}

/* Puts `replacement`, which may be NULL, in the place of `node` under its parent. */
static void replace(struct rb_tree* tree, const struct rb_node* node, struct rb_node* replacement) {
  struct rb_node* parent = READ(node->parent);
  if (parent)
    WRITE(parent->child[side_of(parent, node)], replacement);
  else
    WRITE(tree->root, replacement);
  if (replacement) WRITE(replacement->parent, parent);
}

static void attach(struct rb_node* parent, int side, struct rb_node* node) {
  WRITE(parent->child[side], node);
  if (node) WRITE(node->parent, parent);
}

/* Moves `node` down towards `side`, and its other child up. */
static void rotate(struct rb_tree* tree, struct rb_node* node, int side) {
  struct rb_node* pivot = READ(node->child[!side]);
  replace(tree, node, pivot);
  attach(node, !side, READ(pivot->child[side]));
  attach(pivot, side, node);
}

/* `node` is red, and its parent may be too. */
static void fix_double_red(struct rb_tree* tree, struct rb_node* node) {
  struct rb_node* parent;
  while (is_red(parent = READ(node->parent))) {
    struct rb_node* grandparent = READ(parent->parent);
    const int side = side_of(grandparent, parent);
    struct rb_node* uncle = READ(grandparent->child[!side]);
    if (!is_red(uncle)) {
      if (side_of(parent, node) != side) {
        rotate(tree, parent, side);
        parent = node;
      }
      WRITE(parent->red, false);
      WRITE(grandparent->red, true);
      rotate(tree, grandparent, !side);
      return;
    }
    WRITE(parent->red, false);
    WRITE(uncle->red, false);
    if (!READ(grandparent->parent)) return; /* The root stays black. */
    WRITE(grandparent->red, true);
    node = grandparent;
  }
}

/* Paths through `node`, which may be NULL, are one black node short. */
static void fix_missing_black(struct rb_tree* tree, struct rb_node* parent, struct rb_node* node) {
  while (parent && !is_red(node)) {
    const int side = side_of(parent, node);
    struct rb_node* sibling = READ(parent->child[!side]);
    if (is_red(sibling)) {
      WRITE(sibling->red, false);
      WRITE(parent->red, true);
      rotate(tree, parent, side);
      sibling = READ(parent->child[!side]);
    }
    struct rb_node *near = READ(sibling->child[side]), *far = READ(sibling->child[!side]);
    if (!is_red(near) && !is_red(far)) {
      WRITE(sibling->red, true);
      node = parent;
      parent = READ(node->parent);
      continue;
    }
    if (is_red(far)) {
      WRITE(far->red, false);
    } else {
      rotate(tree, sibling, !side);
      sibling = near;
    }
    WRITE(sibling->red, READ(parent->red));
    WRITE(parent->red, false);
    rotate(tree, parent, side);
    return;
  }
  if (is_red(node)) WRITE(node->red, false);
}

void rb_erase(struct rb_tree* tree, struct rb_node* node) {
  if (READ(node->child[LEFT]) && READ(node->child[RIGHT])) {
    struct rb_node* next = READ(node->child[RIGHT]);
    while (READ(next->child[LEFT])) next = READ(next->child[LEFT]);
    WRITE(node->key, READ(next->key));
    WRITE(node->value, READ(next->value));
    node = next;
  }
  struct rb_node* replacement = READ(node->child[READ(node->child[LEFT]) ? LEFT : RIGHT]);
  replace(tree, node, replacement);
  if (!is_red(node)) fix_missing_black(tree, READ(node->parent), replacement);
  tx_free(node);
}

void rb_insert(struct rb_tree* tree, const struct rb_place* place, uint64_t key, uint64_t value) {
  struct rb_node* node = tx_alloc(sizeof *node);
  const struct rb_node fresh = {key, value, {NULL, NULL}, place->parent, place->parent != NULL};
  WRITE(*node, fresh);
  WRITE(*place->link, node);
  fix_double_red(tree, node);
}

/* The subtree may hold keys in [low, high). Returns its black height. */
static unsigned walk_node(const struct rb_walker* walker, const struct rb_node* node,
                          const struct rb_node* parent, uint64_t low, uint64_t high,
                          unsigned depth) {
  if (node == walker->leaf) return 0;
  walker->visit_node(node);
  const uint64_t key = READ(node->key);
  CHECK(depth < MAX_DEPTH, "key %" PRIu64 " is too deep", key);
  CHECK(READ(node->parent) == parent, "key %" PRIu64 " has the wrong parent", key);
  CHECK(key >= low && key < high, "key %" PRIu64 " is out of order", key);
  CHECK(!is_red(node) || (depth > 0 && !is_red(parent)), "key %" PRIu64 " must not be red", key);
  walker->visit_pair(key, READ(node->value));
  const unsigned left = walk_node(walker, READ(node->child[LEFT]), node, low, key, depth + 1);
  const unsigned right =
      walk_node(walker, READ(node->child[RIGHT]), node, key + 1, high, depth + 1);
  CHECK(left == right, "black heights differ under key %" PRIu64, key);
  return left + !is_red(node);
}

void rb_walk_from(const struct rb_node* root, const struct rb_walker* walker) {
  walk_node(walker, root, walker->leaf, 0, UINT64_MAX, 0);
}

static void visit_block(const struct rb_node* node) { visit_node(node, sizeof *node); }

void rb_walk(const struct rb_tree* tree, rb_visitor* visit) {
  rb_walk_from(READ(tree->root), &(struct rb_walker){NULL, visit_block, visit});
}
