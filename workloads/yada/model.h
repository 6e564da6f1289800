/* What a mesh should be. It lies in DRAM and has no links: a step looks at every triangle. */
#ifndef WORKLOADS_YADA_MODEL_H
#define WORKLOADS_YADA_MODEL_H

#include "geometry.h"

struct model {
  uint64_t triangles, inputs;
  bool clearing;        /* Only the count of its triangles then matters. */
  struct shape* shapes; /* From malloc. Those with flaws are in the work list's order. */
};

/* The counterpart of `advance`. */
uint32_t model_advance(struct model* model, uint32_t dice);
/* It covers the counts, every triangle, and the work list's order. */
uint64_t model_digest(const struct model* model);

#endif
