/* Checks the cache's structure, and compares it with a model that replays the requests. */
#ifndef WORKLOADS_KVCACHE_CHECK_H
#define WORKLOADS_KVCACHE_CHECK_H

#include "model.h"

/* Checks the structure, and returns what it holds. */
struct model read_cache(void);
void compare_and_report(const struct model* expected);

#endif
