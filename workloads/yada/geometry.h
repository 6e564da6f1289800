/* Exact tests on the points of a square grid, and the rules that a mesh and its model share. */
#ifndef WORKLOADS_YADA_GEOMETRY_H
#define WORKLOADS_YADA_GEOMETRY_H

#include <stdbool.h>
#include <stdint.h>

#include "../common/random.h"

/* A power of two, so that a segment's middle is on the grid. No test below overflows with it. */
#define SIDE 4096
#define SINE_SCALE 16384
/* A triangle with so small an angle has a circumradius of over 0.85, so its centre is still inside
 * its circle after rounding. */
#define MAX_ANGLE 35

#define INPUT_POINTS 64     /* Of one mesh, besides the square's corners. */
#define FULL_TRIANGLES 1024 /* Refinement need not end at a large angle, so it stops here. */
#define MAX_TRIANGLES (FULL_TRIANGLES + 1)
#define CLEARED_AT_ONCE 16

struct point {
  int16_t x, y;
};

/* A segment is a side on the square's edge. It is encroached if the opposite corner lies inside the
 * circle of which it is a diameter. Only a mesh that is being cleared has doomed triangles. */
enum flaw { SOUND, SKINNY, ENCROACHED, DOOMED };

/* The corners run anticlockwise, and side i leads from corner i to the next. */
struct shape {
  struct point corner[3];
  uint32_t flaw;
};

/* The square of the sine of the least angle that is allowed, times SINE_SCALE. */
extern int64_t least_sine;

static inline unsigned after(unsigned side) { return side == 2 ? 0 : side + 1; }
static inline unsigned before(unsigned side) { return side == 0 ? 2 : side - 1; }

/* Puts all points in an order. */
static inline uint32_t rank_of(struct point p) {
  return (uint32_t)(uint16_t)p.y << 16 | (uint16_t)p.x;
}
static inline bool same(struct point a, struct point b) { return rank_of(a) == rank_of(b); }

/* Twice the area, which is positive if the three run anticlockwise. */
static inline int64_t turn(struct point a, struct point b, struct point c) {
  return (int64_t)(b.x - a.x) * (c.y - a.y) - (int64_t)(b.y - a.y) * (c.x - a.x);
}

static inline int64_t dot(struct point origin, struct point a, struct point b) {
  return (int64_t)(a.x - origin.x) * (b.x - origin.x) +
         (int64_t)(a.y - origin.y) * (b.y - origin.y);
}

/* Strictly inside. */
static inline bool in_circle(const struct shape* shape, struct point p) {
  const struct point a = shape->corner[0], b = shape->corner[1], c = shape->corner[2];
  return dot(p, a, a) * turn(p, b, c) + dot(p, b, b) * turn(p, c, a) +
             dot(p, c, c) * turn(p, a, b) >
         0;
}

static inline bool is_segment(struct point from, struct point to) {
  return (from.x == to.x && from.x % SIDE == 0) || (from.y == to.y && from.y % SIDE == 0);
}

/* No point of the grid encroaches on a segment that is too short to split. */
static inline bool encroaches(struct point p, struct point from, struct point to) {
  return is_segment(from, to) && dot(p, from, to) < 0;
}

static inline struct point middle(struct point from, struct point to) {
  return (struct point){(int16_t)((from.x + to.x) / 2), (int16_t)((from.y + to.y) / 2)};
}

/* 3 if there is none. Only one angle can be obtuse, so there are never two. */
static inline unsigned encroached_side(const struct shape* shape) {
  const struct point* corner = shape->corner;
  unsigned side = 0;
  while (side < 3 && !encroaches(corner[before(side)], corner[side], corner[after(side)])) side++;
  return side;
}

/* The least angle lies between the two longest sides. Its sine is twice the area over both. */
static inline bool is_skinny(struct point a, struct point b, struct point c) {
  const int64_t ab = dot(a, b, b), bc = dot(b, c, c), ca = dot(c, a, a), area = turn(a, b, c);
  const int64_t longest = ab <= bc && ab <= ca ? bc * ca : bc <= ca ? ab * ca : ab * bc;
  return area * area * SINE_SCALE < least_sine * longest;
}

static inline struct shape shape_of(struct point a, struct point b, struct point c) {
  struct shape shape = {{a, b, c}, SOUND};
  if (encroached_side(&shape) < 3)
    shape.flaw = ENCROACHED;
  else if (is_skinny(a, b, c))
    shape.flaw = SKINNY;
  return shape;
}

/* The point of the grid that is nearest to the circumcentre. Only for a mesh with no encroached
 * segment: by Ruppert's lemma, it then lies in the square. */
static inline struct point centre_of(const struct shape* shape) {
  const struct point a = shape->corner[0], b = shape->corner[1], c = shape->corner[2];
  const int64_t area = turn(a, b, c), ab = dot(a, b, b), ac = dot(a, c, c);
  const int64_t x = 2 * area * a.x + ab * (c.y - a.y) - ac * (b.y - a.y);
  const int64_t y = 2 * area * a.y + ac * (b.x - a.x) - ab * (c.x - a.x);
  return (struct point){(int16_t)((x + area) / (2 * area)), (int16_t)((y + area) / (2 * area))};
}

/* Half 0 or 1. Side 2 of each is the diagonal. Neither has a flaw, up to MAX_ANGLE. */
static inline struct shape half_square(unsigned half) {
  const int16_t near = half ? SIDE : 0, far = half ? 0 : SIDE;
  return (struct shape){{{near, near}, {far, near}, {far, far}}, SOUND};
}

/* Off the square's edge. It depends on its number, so that a repeated run brings new points. */
static inline struct point input_point(uint32_t dice, uint64_t number) {
  const uint64_t bits = scramble(number << 32 | dice);
  return (struct point){(int16_t)(1 + (uint32_t)bits % (SIDE - 1)),
                        (int16_t)(1 + (bits >> 32) % (SIDE - 1))};
}

#endif
