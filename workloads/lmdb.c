/* YCSB's core workloads on the system's own LMDB, unmodified, whose map lies inside an object. */
#include <lmdb.h>

#include "lmdb/table.h"
#include "ycsb/requests.h"

int main(int argc, char** argv) { return run_ycsb("lmdb", argc, argv); }
