/* Compares the table with a model that replays the requests. */
#ifndef WORKLOADS_YCSB_CHECK_H
#define WORKLOADS_YCSB_CHECK_H

/* Before the run: checks the table, and starts the model from it. */
void begin_check(void);
void compare_and_report(void);

#endif
