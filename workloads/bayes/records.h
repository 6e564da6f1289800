/* The training records, in DRAM. Each network's are drawn from a hidden network of its own. */
#ifndef WORKLOADS_BAYES_RECORDS_H
#define WORKLOADS_BAYES_RECORDS_H

#include "learner.h"

extern uint64_t* records;

static inline uint64_t* columns_of(uint64_t network) {
  return &records[network * VARIABLES * column_words()];
}

void draw_records(uint64_t seed, uint64_t networks);
/* All have lower numbers than the variable, so the hidden network has no cycle. */
variable_set hidden_parents(uint64_t seed, uint64_t network, unsigned variable);

#endif
