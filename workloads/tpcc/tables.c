#include "tables.h"

struct tables tables;

void open_tables(void) {
  const size_t districts = district_count(), customers = districts * scale.customers;
  const size_t stock = scale.warehouses * scale.items;
  tables.header = open_heap(sizeof(struct header) + scale.warehouses * sizeof(struct warehouse) +
                            districts * (sizeof(struct district) + (size_t)index_lines() * LINE) +
                            customers * sizeof(struct customer) + stock * sizeof(struct stock) +
                            scale.items * sizeof(struct item));
  tables.warehouses = (struct warehouse*)(tables.header + 1);
  tables.districts = (struct district*)(tables.warehouses + scale.warehouses);
  tables.customers = (struct customer*)(tables.districts + districts);
  tables.stock = (struct stock*)(tables.customers + customers);
  tables.name_indexes = (uint16_t*)(tables.stock + stock);
  tables.items = (struct item*)name_index(district_count());
  const uint64_t version = READ(tables.header->version);
  if (version && version != LAYOUT_VERSION)
    refuse("the heap's tables have layout %" PRIu64 ", not %d: use a new image", version,
           LAYOUT_VERSION);
}

uint32_t customer_named(uint32_t district_key, uint32_t name) {
  const uint16_t *starts = name_index(district_key), *ids = starts + name_count() + 1;
  return READ(ids[(READ(starts[name]) + READ(starts[name + 1]) - 1) / 2]);
}

static void* new_block(size_t size) {
  void* block = HEAP(alloc)(size);
  if (!block)
    fail("the persistent heap is full, since orders and history only grow: lower --tx or --size");
  return block;
}

void add_history(struct history row) {
  struct district* district = &tables.districts[district_key_of(row.warehouse, row.district)];
  struct history* history = new_block(sizeof *history);
  row.earlier = READ(district->latest_history);
  WRITE(*history, row);
  WRITE(district->latest_history, history);
}

static void add_new_order(struct district* district, struct new_order row) {
  struct new_order *fresh = new_block(sizeof *fresh), *tail = READ(district->queue_tail);
  WRITE(*fresh, row);
  if (tail)
    WRITE(tail->next, fresh);
  else
    WRITE(district->queue_head, fresh);
  WRITE(district->queue_tail, fresh);
}

struct order* add_order(struct order* row) {
  const uint32_t district_key = district_key_of(row->warehouse, row->district);
  struct district* district = &tables.districts[district_key];
  struct order* order = new_block(sizeof *order + row->line_count * sizeof(struct order_line));
  row->id = READ(district->next_order);
  row->earlier = READ(district->latest_order);
  WRITE(*order, *row);
  WRITE(district->next_order, row->id + 1);
  WRITE(district->latest_order, order);
  WRITE(customer_at(district_key, row->customer)->latest_order, order);
  if (!row->carrier)
    add_new_order(district,
                  (struct new_order){NULL, order, row->id, row->warehouse, row->district});
  return order;
}
