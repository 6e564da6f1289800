#include "check.h"

#include <inttypes.h>
#include <stdlib.h>

#include "../common/census.h"
#include "survey.h"

static struct survey survey;
static uint64_t surveyed_mesh;

static void require(bool condition, const char* complaint) {
  CHECK(condition, "mesh %" PRIu64 " %s", surveyed_mesh, complaint);
}

static bool is_clearing(void) { return !survey.handle[ANCHOR]; }

static void check_shape(const struct shape* shape) {
  const struct point* corner = shape->corner;
  for (unsigned i = 0; i < 3; i++)
    require((uint16_t)corner[i].x <= SIDE && (uint16_t)corner[i].y <= SIDE,
            "has a corner out of range");
  require(turn(corner[0], corner[1], corner[2]) > 0, "has a flat or inverted triangle");
  require(shape->flaw == shape_of(corner[0], corner[1], corner[2]).flaw ||
              (is_clearing() && shape->flaw == DOOMED),
          "has a triangle with the wrong flaw");
}

/* A mesh is Delaunay if each two neighbours are. */
static void check_side(unsigned number, unsigned side) {
  const struct surveyed* own = &survey.triangles[number];
  const struct point from = own->shape.corner[side], to = own->shape.corner[after(side)];
  if (!own->link[side]) {
    require(is_clearing() || is_segment(from, to), "has a hole");
    return;
  }
  const struct surveyed* other = &survey.triangles[own->link[side]];
  unsigned back = 0;
  while (back < 3 && other->link[back] != number) back++;
  require(back < 3, "has a neighbour that does not link back");
  require(same(other->shape.corner[back], to) && same(other->shape.corner[after(back)], from),
          "has neighbours that share no side");
  require(!in_circle(&own->shape, other->shape.corner[before(back)]), "is not Delaunay");
}

static void check_triangles(void) {
  int64_t area = 0;
  for (unsigned number = 1; number <= survey.count; number++) {
    const struct shape* shape = &survey.triangles[number].shape;
    check_shape(shape);
    area += turn(shape->corner[0], shape->corner[1], shape->corner[2]);
  }
  for (unsigned number = 1; number <= survey.count; number++)
    for (unsigned side = 0; side < 3; side++) check_side(number, side);
  require(is_clearing() || area == (int64_t)2 * SIDE * SIDE, "does not cover its square");
  require(survey.count == survey.header.triangles, "miscounts its triangles");
  require(survey.header.inputs == INPUT_POINTS ||
              (survey.header.inputs < INPUT_POINTS && !(is_clearing() && survey.count)),
          "miscounts its input points");
}

/* Lists the work list's triangles, and then the sound ones. */
static void list_shapes(struct shape* shapes) {
  unsigned listed = 0, last = 0;
  for (unsigned at = survey.handle[FIRST]; at; last = at, at = survey.triangles[at].link[LATER]) {
    const struct shape shape = survey.triangles[at].shape;
    require(survey.triangles[at].link[EARLIER] == last, "has a broken work list");
    require(shape.flaw != SOUND, "has a sound triangle on its work list");
    require(shape.flaw != ENCROACHED || !listed || shapes[listed - 1].flaw == ENCROACHED,
            "has a work list that is out of order");
    shapes[listed++] = shape;
  }
  require(survey.handle[LAST] == last, "has a work list with the wrong end");
  for (unsigned number = 1; number <= survey.count; number++)
    if (survey.triangles[number].shape.flaw == SOUND)
      shapes[listed++] = survey.triangles[number].shape;
  require(listed == survey.count, "has a bad triangle that is not on its work list");
}

static struct model read_mesh(const struct mesh* meshes, uint64_t number) {
  surveyed_mesh = number;
  take_survey(&survey, &meshes[number], visit_node);
  check_triangles();
  struct shape* shapes = volatile_array(survey.count, sizeof *shapes);
  list_shapes(shapes);
  return (struct model){survey.count, survey.header.inputs, is_clearing(), shapes};
}

struct model* read_meshes(const struct mesh* meshes, uint64_t count) {
  struct model* models = volatile_array(count, sizeof *models);
  begin_census();
  for (uint64_t number = 0; number < count; number++) models[number] = read_mesh(meshes, number);
  end_census();
  return models;
}

void compare_and_report(const struct mesh* meshes, const struct model* models, uint64_t count) {
  uint64_t triangles = 0, digest = 0;
  begin_census();
  for (uint64_t number = 0; number < count; number++) {
    const struct model found = read_mesh(meshes, number);
    const uint64_t expected = model_digest(&models[number]);
    CHECK(model_digest(&found) == expected,
          "mesh %" PRIu64 " should be another, of %" PRIu64 " triangles", number,
          models[number].triangles);
    triangles += found.triangles;
    digest = scramble(digest + expected);
    free(found.shapes);
  }
  end_census();
  report(triangles, digest);
}
