/* YCSB's core workloads on a hash table of our own. */
#include "ycsb/table.h"

#define PROGRAM "ycsb"
#include "ycsb/requests.h"
