/* A Bayesian network in the heap, and the transaction that changes one of its edges. */
#ifndef WORKLOADS_BAYES_NETWORK_H
#define WORKLOADS_BAYES_NETWORK_H

#include "../common/access.h"
#include "learner.h"

enum kin { PARENTS, CHILDREN };

/* An edge has two: among its head's parents, and among its tail's children. */
struct relative {
  struct relative* next; /* In order of variable. */
  uint64_t variable;
};

struct variable {
  _Alignas(LINE) struct relative* kin[2];
  int64_t likelihood;
};

struct network {
  _Alignas(LINE) int64_t score; /* The sum of the local scores. */
  struct variable variables[VARIABLES];
};

/* Gives a variable its first parents and its score. For use inside a section. */
void start_variable(struct network* network, const uint64_t* columns, unsigned variable,
                    variable_set parents);

/* One section. It takes no locks. */
void perform(struct network* network, const uint64_t* columns, struct step* step);

#endif
