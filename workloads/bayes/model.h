/* What a network should be. It lies in DRAM, and keeps only the edges: the scores follow. */
#ifndef WORKLOADS_BAYES_MODEL_H
#define WORKLOADS_BAYES_MODEL_H

#include "learner.h"

struct model {
  variable_set parents[VARIABLES];
};

variable_set model_ancestors(const struct model* model, unsigned variable);
/* Repeats a step, and checks that it changed the same edge. */
void model_perform(struct model* model, const uint64_t* columns, const struct step* step);

#endif
