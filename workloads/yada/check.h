/* Checks the meshes in the heap. */
#ifndef WORKLOADS_YADA_CHECK_H
#define WORKLOADS_YADA_CHECK_H

#include "mesh.h"
#include "model.h"

/* Checks the invariants, and returns a model of each mesh. */
struct model* read_meshes(const struct mesh* meshes, uint64_t count);
void compare_and_report(const struct mesh* meshes, const struct model* models, uint64_t count);

#endif
