/* YCSB's core workloads on the system's own LMDB, unmodified, whose map lies inside an object. */
#include <lmdb.h>

#include "table.h"

#define PROGRAM "lmdb"
#include "../common/ycsb/requests.h"
