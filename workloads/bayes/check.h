/* Checks the networks in the heap. */
#ifndef WORKLOADS_BAYES_CHECK_H
#define WORKLOADS_BAYES_CHECK_H

#include "model.h"
#include "network.h"

/* Checks the invariants, and returns a model of each network. */
struct model* read_networks(const struct network* networks, uint64_t count);
void compare_and_report(const struct network* networks, const struct model* models, uint64_t count);

#endif
