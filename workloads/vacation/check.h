/* Checks the agency's tables, and compares them with a model that replays the tasks. */
#ifndef WORKLOADS_VACATION_CHECK_H
#define WORKLOADS_VACATION_CHECK_H

#include "model.h"

/* Checks the tables, and returns what they hold. */
struct model read_agency(void);
void compare_and_report(const struct model* expected);

#endif
