/* These functions change a private copy of the header, which advance_mesh writes back once. */
#include "mesh.h"

#include "../common/replay.h"

int64_t least_sine;

/* A side of a cavity. */
struct edge {
  struct point from, to;
  struct triangle *inner, *outer;
  unsigned outer_side;
};

/* The triangles whose circles hold a point, and the rim around them, anticlockwise. */
struct cavity {
  struct point point;
  unsigned triangles, edges;
  struct triangle* old[MAX_TRIANGLES];
  struct edge rim[MAX_TRIANGLES + 2];
};

static void set_later(struct mesh* mesh, struct triangle* triangle, struct triangle* later) {
  if (triangle)
    WRITE(triangle->link[LATER], later);
  else
    mesh->handle[FIRST] = later;
}

static void set_earlier(struct mesh* mesh, struct triangle* triangle, struct triangle* earlier) {
  if (triangle)
    WRITE(triangle->link[EARLIER], earlier);
  else
    mesh->handle[LAST] = earlier;
}

/* Writes a triangle that is not on the work list, and puts it there if it has a flaw. */
static void store(struct mesh* mesh, struct triangle* block, struct triangle fresh) {
  if (fresh.shape.flaw != SOUND) {
    const bool urgent = fresh.shape.flaw == ENCROACHED;
    fresh.link[EARLIER] = urgent ? NULL : mesh->handle[LAST];
    fresh.link[LATER] = urgent ? mesh->handle[FIRST] : NULL;
    set_later(mesh, fresh.link[EARLIER], block);
    set_earlier(mesh, fresh.link[LATER], block);
  }
  WRITE(*block, fresh);
}

static void discard(struct mesh* mesh, struct triangle* block) {
  const struct triangle copy = READ(*block);
  if (copy.shape.flaw != SOUND) {
    set_later(mesh, copy.link[EARLIER], copy.link[LATER]);
    set_earlier(mesh, copy.link[LATER], copy.link[EARLIER]);
  }
  tx_free(block);
  mesh->triangles--;
}

static unsigned side_towards(const struct triangle* copy, const struct triangle* neighbour) {
  return copy->link[0] == neighbour ? 0 : copy->link[1] == neighbour ? 1 : 2;
}

/* A cavity has no vertex inside it, so its triangles form a tree, and none is met twice. */
static void cross(struct cavity* cavity, struct triangle* inner, const struct triangle* copy,
                  unsigned side) {
  struct triangle* outer = copy->link[side];
  unsigned back = 0;
  if (outer) {
    const struct triangle beyond = READ(*outer);
    back = side_towards(&beyond, inner);
    if (in_circle(&beyond.shape, cavity->point)) {
      cavity->old[cavity->triangles++] = outer;
      cross(cavity, outer, &beyond, after(back));
      cross(cavity, outer, &beyond, before(back));
      return;
    }
  }
  cavity->rim[cavity->edges++] =
      (struct edge){copy->shape.corner[side], copy->shape.corner[after(side)], inner, outer, back};
}

/* The circle of `start` must hold the point. */
static void grow(struct cavity* cavity, struct triangle* start, struct point point) {
  const struct triangle copy = READ(*start);
  cavity->point = point;
  cavity->old[0] = start;
  cavity->triangles = 1;
  cavity->edges = 0;
  for (unsigned side = 0; side < 3; side++) cross(cavity, start, &copy, side);
}

/* Replaces a cavity's triangles by a fan around its point. The fan starts at the lowest vertex, so
 * that the work list's order does not depend on where the cavity was entered. */
static uint32_t fill(struct mesh* mesh, const struct cavity* cavity) {
  const unsigned edges = cavity->edges;
  const struct edge* rim = cavity->rim;
  struct triangle* fan[edges];
  unsigned at = 0;
  for (unsigned i = 0; i < cavity->triangles; i++) discard(mesh, cavity->old[i]);
  for (unsigned i = 0; i < edges; i++) {
    const bool is_split = !rim[i].outer && turn(rim[i].from, rim[i].to, cavity->point) == 0;
    fan[i] = is_split ? NULL : tx_alloc(sizeof(struct triangle));
    if (rank_of(rim[i].from) < rank_of(rim[at].from)) at = i;
  }
  for (unsigned done = 0; done < edges; done++, at = (at + 1) % edges) {
    if (!fan[at]) continue;
    const struct edge* edge = &rim[at];
    store(mesh, fan[at],
          (struct triangle){{edge->outer, fan[(at + 1) % edges], fan[(at + edges - 1) % edges]},
                            shape_of(edge->from, edge->to, cavity->point)});
    if (edge->outer) WRITE(edge->outer->link[edge->outer_side], fan[at]);
    mesh->handle[ANCHOR] = fan[at];
    mesh->triangles++;
  }
  return rank_of(cavity->point);
}

/* Ruppert's step. A centre that would encroach on segments gives way to the lowest one's middle. */
static uint32_t refine(struct mesh* mesh, struct cavity* cavity) {
  struct triangle* bad = mesh->handle[FIRST];
  const struct shape shape = READ(bad->shape);
  if (shape.flaw == ENCROACHED) {
    const unsigned side = encroached_side(&shape);
    grow(cavity, bad, middle(shape.corner[side], shape.corner[after(side)]));
    return fill(mesh, cavity);
  }
  grow(cavity, bad, centre_of(&shape));
  const struct edge* segment = NULL;
  for (const struct edge* edge = cavity->rim; edge < cavity->rim + cavity->edges; edge++) {
    if (edge->outer || !encroaches(cavity->point, edge->from, edge->to)) continue;
    if (!segment || rank_of(edge->from) < rank_of(segment->from)) segment = edge;
  }
  if (segment) grow(cavity, segment->inner, middle(segment->from, segment->to));
  return fill(mesh, cavity);
}

/* In a Delaunay mesh, a walk that always crosses a side towards the point cannot loop. It stops at
 * the first circle that holds the point. NULL if the point is a vertex, since none then does. */
static struct triangle* locate(struct triangle* at, struct point point) {
  for (;;) {
    const struct triangle copy = READ(*at);
    const struct point* corner = copy.shape.corner;
    if (in_circle(&copy.shape, point)) return at;
    unsigned side = 0;
    while (side < 3 && turn(corner[side], corner[after(side)], point) >= 0) side++;
    if (side == 3) return NULL;
    at = copy.link[side];
  }
}

static uint32_t take_input(struct mesh* mesh, struct cavity* cavity, uint32_t dice) {
  const struct point point = input_point(dice, mesh->inputs++);
  struct triangle* start = locate(mesh->handle[ANCHOR], point);
  if (!start) return 0;
  grow(cavity, start, point);
  return fill(mesh, cavity);
}

static void lay_square(struct mesh* mesh) {
  struct triangle* halves[2];
  for (unsigned i = 0; i < 2; i++) halves[i] = tx_alloc(sizeof(struct triangle));
  *mesh = (struct mesh){.handle[ANCHOR] = halves[0], .triangles = 2};
  for (unsigned i = 0; i < 2; i++)
    store(mesh, halves[i], (struct triangle){{NULL, NULL, halves[1 - i]}, half_square(i)});
}

/* Leaves a triangle on the work list, and without its link to `gone`, if that is given. */
static void doom(struct mesh* mesh, struct triangle* block, const struct triangle* gone) {
  struct triangle copy = READ(*block);
  if (gone) copy.link[side_towards(&copy, gone)] = NULL;
  if (copy.shape.flaw == SOUND) {
    copy.shape.flaw = DOOMED;
    store(mesh, block, copy);
  } else {
    WRITE(*block, copy);
  }
}

static void clear_some(struct mesh* mesh) {
  if (mesh->handle[ANCHOR]) doom(mesh, mesh->handle[ANCHOR], NULL);
  mesh->handle[ANCHOR] = NULL;
  for (unsigned i = 0; i < CLEARED_AT_ONCE && mesh->triangles; i++) {
    /* The newest is mostly a neighbour of the last to go, so fewer lines are written. */
    struct triangle* block = mesh->handle[LAST];
    const struct triangle copy = READ(*block);
    discard(mesh, block);
    for (unsigned side = 0; side < 3; side++)
      if (copy.link[side]) doom(mesh, copy.link[side], block);
  }
}

static uint32_t advance_mesh(struct mesh* header, uint32_t dice) {
  struct mesh mesh = READ(*header);
  struct cavity cavity;
  uint32_t added = 0;
  if (!mesh.triangles)
    lay_square(&mesh);
  else if (mesh.inputs < INPUT_POINTS)
    added = take_input(&mesh, &cavity, dice);
  else if (mesh.handle[ANCHOR] && mesh.handle[FIRST] && mesh.triangles < FULL_TRIANGLES)
    added = refine(&mesh, &cavity);
  else
    clear_some(&mesh);
  WRITE(*header, mesh);
  return added;
}

uint32_t advance(struct mesh* mesh, uint32_t dice) {
  TX_BEGIN();
  const uint32_t added = advance_mesh(mesh, dice);
  record_timestamp();
  TX_END();
  return added;
}
