/* The core workloads of the Yahoo! Cloud Serving Benchmark, from Cooper et al.'s description.
 * A program that uses this folder defines the table_ functions, and calls ycsb_main. */
#ifndef WORKLOADS_YCSB_YCSB_H
#define WORKLOADS_YCSB_YCSB_H

#include "values.h"

int ycsb_main(const char* program, int argc, char** argv);

/* Calls open_heap. All zeros must be an empty table. */
void table_open(void);
uint64_t table_count(void);

/* Each of the next four is one transaction, and the caller holds its locks, unless
 * isolation.h says that there are none. */

/* Reads `end - first` records from the key `first` on, and returns the value of the first. */
uint32_t table_read(uint64_t first, uint64_t end);
void table_update(uint64_t key, uint32_t value);
/* Adds `step` to the value, modulo VALUES, and returns the old one. */
uint32_t table_modify(uint64_t key, uint32_t step);
/* Adds the keys from `first` to below `end`. Their records take at most MAX_RECORD bytes, and their
 * buckets do not wrap. */
void table_insert(uint64_t first, uint64_t end);

/* Checks the table, and returns each key's value plus one, with room for `spare` more keys. */
uint16_t* table_check(uint64_t spare);

#endif
