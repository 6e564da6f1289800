/* Compares the result with the same steps, computed on one thread. */
#ifndef WORKLOADS_MATRIX_CHECK_H
#define WORKLOADS_MATRIX_CHECK_H

#include <stdint.h>

/* `next` is each row's progress before the run. It is changed. */
void compare_and_report(uint64_t* next);

#endif
