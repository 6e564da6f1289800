/* The first contents of the tables, by clause 4.3.3.1.
 *
 * A row depends only on the seed and its key, and each section counts itself in the header. So a
 * section can be rerun, and a loading that a crash cut short goes on where it stopped. */
#ifndef WORKLOADS_TPCC_LOAD_H
#define WORKLOADS_TPCC_LOAD_H

#include <stdint.h>

enum stream {
  TEXTS,
  ITEMS,
  WAREHOUSES,
  STOCK,
  DISTRICT_ROWS,
  NAMES,
  CUSTOMERS,
  SHUFFLE,
  ORDERS,
  TASKS
};

struct full_name {
  char first[16];
  uint16_t last, customer;
};

void load_tables(void);

/* Each digit of the number picks a syllable. The column must be zero. */
void spell_name(char* column, uint32_t number);
/* The order of the index, for two of struct full_name. */
int compare_names(const void* left, const void* right);

#endif
