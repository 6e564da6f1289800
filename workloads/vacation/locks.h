/* Isolates concurrent transactions with locks, unless the runtime does. */
#ifndef WORKLOADS_VACATION_LOCKS_H
#define WORKLOADS_VACATION_LOCKS_H

#include "../common/spin.h"
#include "agency.h"

#define MAX_SHARDS (STRIPES / TABLES)

void perform_isolated(struct task* task);

#endif
