/* YCSB's core workloads on a hash table of our own. */
#include "ycsb/table.h"
// The table comes first.
#include "ycsb/requests.h"

int main(int argc, char** argv) { return run_ycsb("ycsb", argc, argv); }
