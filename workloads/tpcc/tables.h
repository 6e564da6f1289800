/* Where the tables lie, and how rows are found and added. */
#ifndef WORKLOADS_TPCC_TABLES_H
#define WORKLOADS_TPCC_TABLES_H

#include "schema.h"

#define INDEX_LINE (LINE / sizeof(uint16_t))

struct tables {
  struct header* header;
  struct warehouse* warehouses;
  struct district* districts;
  struct customer* customers;
  struct stock* stock;
  /* For each district: where each last name's customers start, where the last of them end, and
   * then the customers, by last name's number and first name. */
  uint16_t* name_indexes;
  struct item* items;
};
extern struct tables tables;

void open_tables(void);

static inline uint32_t index_lines(void) {
  return (uint32_t)((name_count() + scale.customers + INDEX_LINE) / INDEX_LINE);
}

static inline uint16_t* name_index(uint32_t district_key) {
  return tables.name_indexes + (size_t)district_key * index_lines() * INDEX_LINE;
}

static inline struct customer* customer_at(uint32_t district_key, uint32_t id) {
  return &tables.customers[district_key * scale.customers + id];
}

static inline struct stock* stock_at(uint32_t warehouse, uint32_t item) {
  return &tables.stock[warehouse * scale.items + item];
}

/* Of the n customers with this last name, the one at n/2, rounded up, in order of first name. */
uint32_t customer_named(uint32_t district_key, uint32_t name);

void add_history(struct history row);

/* Gives the order its district's next id, and queues it unless it has a carrier. The caller writes
 * its lines. */
struct order* add_order(struct order* row);

/* A line with only its key. */
static inline struct order_line line_for(const struct order* row, unsigned number) {
  return (struct order_line){.order = row->id,
                             .warehouse = row->warehouse,
                             .district = row->district,
                             .number = (uint16_t)number,
                             .last = number + 1 == row->line_count};
}

#endif
