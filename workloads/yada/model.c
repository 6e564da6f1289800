#include "model.h"

#include <stdlib.h>
#include <string.h>

#include "../common/harness.h"

/* The sides of the triangles whose circles hold a point, but for those that two of them share. */
struct outline {
  unsigned count;
  struct side {
    struct point from, to;
  } sides[3 * MAX_TRIANGLES];
  bool inside[MAX_TRIANGLES];
};

static void toggle_side(struct outline* outline, struct point from, struct point to) {
  for (unsigned i = 0; i < outline->count; i++) {
    if (!same(outline->sides[i].from, to) || !same(outline->sides[i].to, from)) continue;
    outline->sides[i] = outline->sides[--outline->count];
    return;
  }
  outline->sides[outline->count++] = (struct side){from, to};
}

static void trace(struct outline* outline, const struct model* model, struct point point) {
  outline->count = 0;
  for (uint64_t i = 0; i < model->triangles; i++) {
    const struct point* corner = model->shapes[i].corner;
    outline->inside[i] = in_circle(&model->shapes[i], point);
    if (!outline->inside[i]) continue;
    for (unsigned side = 0; side < 3; side++)
      toggle_side(outline, corner[side], corner[after(side)]);
  }
}

static void append(struct model* model, struct shape shape) {
  struct shape* shapes = realloc(model->shapes, (model->triangles + 1) * sizeof shape);
  if (!shapes) refuse("out of volatile memory: lower --size");
  const uint64_t place = shape.flaw == ENCROACHED ? 0 : model->triangles;
  memmove(&shapes[place + 1], &shapes[place], (model->triangles++ - place) * sizeof shape);
  shapes[place] = shape;
  model->shapes = shapes;
}

/* The side that starts at the lowest vertex whose rank is at least this. */
static struct side side_from(const struct outline* outline, uint32_t rank) {
  const struct side* best = NULL;
  for (const struct side* side = outline->sides; side < outline->sides + outline->count; side++)
    if (rank_of(side->from) >= rank && (!best || rank_of(side->from) < rank_of(best->from)))
      best = side;
  CHECK(best, "a cavity of the model is not closed");
  return *best;
}

static uint32_t add_point(struct model* model, struct point point) {
  struct outline outline;
  trace(&outline, model, point);
  uint64_t kept = 0;
  for (uint64_t i = 0; i < model->triangles; i++)
    if (!outline.inside[i]) model->shapes[kept++] = model->shapes[i];
  model->triangles = kept;
  for (uint32_t done = 0, rank = 0; done < outline.count; done++) {
    const struct side side = side_from(&outline, rank);
    if (turn(side.from, side.to, point)) append(model, shape_of(side.from, side.to, point));
    rank = rank_of(side.to);
  }
  return outline.count ? rank_of(point) : 0;
}

static struct point remedy(const struct model* model, const struct shape* bad) {
  const unsigned encroached = encroached_side(bad);
  if (encroached < 3) return middle(bad->corner[encroached], bad->corner[after(encroached)]);
  const struct point centre = centre_of(bad);
  struct outline outline;
  trace(&outline, model, centre);
  for (uint32_t done = 0, rank = 0; done < outline.count; done++) {
    const struct side side = side_from(&outline, rank);
    if (encroaches(centre, side.from, side.to)) return middle(side.from, side.to);
    rank = rank_of(side.from) + 1;
  }
  return centre;
}

uint32_t model_advance(struct model* model, uint32_t dice) {
  if (!model->triangles) {
    *model = (struct model){.shapes = model->shapes};
    for (unsigned half = 0; half < 2; half++) append(model, half_square(half));
    return 0;
  }
  if (model->inputs < INPUT_POINTS) return add_point(model, input_point(dice, model->inputs++));
  if (!model->clearing && model->triangles < FULL_TRIANGLES)
    for (uint64_t i = 0; i < model->triangles; i++)
      if (model->shapes[i].flaw != SOUND) return add_point(model, remedy(model, &model->shapes[i]));
  model->clearing = true;
  model->triangles -= model->triangles < CLEARED_AT_ONCE ? model->triangles : CLEARED_AT_ONCE;
  return 0;
}

uint64_t model_digest(const struct model* model) {
  uint64_t sound = 0, flawed = scramble(model->triangles << 32 | model->inputs);
  for (uint64_t i = 0; !model->clearing && i < model->triangles; i++) {
    const struct shape* shape = &model->shapes[i];
    uint64_t digest = 0;
    for (unsigned k = 0; k < 3; k++) digest = scramble(digest + rank_of(shape->corner[k]));
    if (shape->flaw == SOUND)
      sound += digest;
    else
      flawed = scramble(flawed + digest);
  }
  return sound + flawed;
}
