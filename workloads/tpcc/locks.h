/* Isolates concurrent transactions with locks, unless the runtime does. */
#ifndef WORKLOADS_TPCC_LOCKS_H
#define WORKLOADS_TPCC_LOCKS_H

#include "inputs.h"

void make_locks(void);
void perform_isolated(const struct task* task, union answer* answer);

#endif
