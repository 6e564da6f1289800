/* The check after a run. */
#ifndef WORKLOADS_TPCC_CHECK_H
#define WORKLOADS_TPCC_CHECK_H

#include "audit.h"
#include "inputs.h"

/* `before` is the audit from before the tasks ran. It is changed. */
void compare_and_report(struct snapshot before, const struct task* tasks, uint64_t count);

#endif
