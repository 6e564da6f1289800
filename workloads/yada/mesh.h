/* A Delaunay mesh of a square in the heap, and the transaction that takes it one step on. A mesh
 * takes its input points, is refined, is cleared, and starts again. All zeros is a cleared mesh. */
#ifndef WORKLOADS_YADA_MESH_H
#define WORKLOADS_YADA_MESH_H

#include "../common/access.h"
#include "geometry.h"

/* Links 0 to 2 cross the sides, and are NULL at a segment. These two are the work list's. */
enum { EARLIER = 3, LATER, LINKS };

/* It is on the work list if and only if it has a flaw. The encroached ones come first. */
struct triangle {
  struct triangle* link[LINKS];
  struct shape shape;
};

/* The work list's ends, and the triangle at which a search starts. A mesh that is being cleared has
 * no anchor, and what is left of it can be reached from the work list. */
enum { FIRST, LAST, ANCHOR, HANDLES };

struct mesh {
  _Alignas(LINE) struct triangle* handle[HANDLES];
  uint64_t triangles, inputs;
};

/* One section. It takes no locks. Returns the rank of the point that it added, or 0. */
uint32_t advance(struct mesh* mesh, uint32_t dice);

#endif
