/* YCSB's core workloads on a hash table of our own. */
#include "table.h"

#define PROGRAM "ycsb"
#include "../common/ycsb/requests.h"
