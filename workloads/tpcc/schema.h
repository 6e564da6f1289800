/* The nine tables of TPC-C. Those of a fixed size are arrays in the root, indexed by key. The rows
 * of the others are allocated, and linked from their district.
 *
 * Orders count from 1 and all other keys from 0. Money is in cents, a rate is in ten-thousandths,
 * and a null date or carrier is 0. Columns that never change lie apart from those that do. */
#ifndef WORKLOADS_TPCC_SCHEMA_H
#define WORKLOADS_TPCC_SCHEMA_H

#include <inttypes.h>

#include "../common/access.h"

#define LAYOUT_VERSION 1
#define MAX_WAREHOUSES 256
#define DISTRICTS 10 /* Of a warehouse. */
#define FULL_ITEMS 100000
#define FULL_CUSTOMERS 3000 /* Of a district. */
#define FULL_NAMES 1000
#define MIN_LINES 5
#define MAX_LINES 15
#define RECENT_ORDERS 20 /* What Stock-Level looks at. */

struct address {
  char streets[2][20], city[20], state[2], zip[9];
};

/* What a warehouse and a district have in common. */
struct site {
  uint16_t warehouse, district, tax;
  char name[10];
  struct address address;
};

struct warehouse {
  struct site site;
  _Alignas(LINE) int64_t ytd;
};

/* Payment, New-Order and Delivery each write a line of their own. */
struct district {
  struct site site;
  _Alignas(LINE) int64_t ytd;
  struct history* latest_history;
  _Alignas(LINE) uint32_t next_order;
  struct order* latest_order;
  struct new_order* queue_tail;
  _Alignas(LINE) struct new_order* queue_head;
};

struct account {
  int64_t balance, ytd_payment;
  uint32_t payments, deliveries;
};

struct person {
  char first[16], middle[2], last[16], credit[2];
  uint16_t discount;
  struct address address;
  char phone[16];
};

struct customer {
  _Alignas(LINE) struct account account;
  struct order* latest_order;
  uint16_t warehouse, district, id;
  uint64_t since, credit_limit;
  struct person person;
  _Alignas(LINE) char data[500];
};

struct history {
  struct history* earlier;
  uint64_t date;
  uint32_t amount;
  uint16_t warehouse, district, customer_warehouse, customer_district, customer;
  char data[24];
};

struct order_line {
  _Alignas(LINE) uint64_t delivery_date;
  uint32_t order, item, amount;
  uint16_t warehouse, district, number, supplier, quantity;
  uint16_t last; /* 1 in the order's last line. */
  char district_info[24];
};

/* Its lines follow it in one block. */
struct order {
  _Alignas(LINE) struct order* earlier;
  uint64_t entry_date;
  uint32_t id;
  uint16_t warehouse, district, customer, carrier, line_count, all_local;
};

struct new_order {
  struct new_order* next;
  struct order* order;
  uint32_t id;
  uint16_t warehouse, district;
};

struct item {
  uint32_t id, image, price;
  char name[24], data[52];
};

struct stock_counts {
  uint32_t quantity, ytd, orders, remote_orders;
};

struct stock {
  _Alignas(LINE) struct stock_counts counts;
  uint32_t warehouse, item;
  char district_info[DISTRICTS][24], data[52];
};

struct header {
  _Alignas(LINE) uint64_t version;
  uint64_t seed;  /* Of the loading, which another run may have to finish. */
  uint64_t steps; /* Sections of the loading that have committed. */
  uint64_t runs;
};

struct scale {
  uint64_t warehouses, items, customers;
};
extern struct scale scale;

/* A district's key is its index among those of all warehouses. */
static inline uint32_t district_key_of(uint32_t warehouse, uint32_t district) {
  return warehouse * DISTRICTS + district;
}

static inline uint32_t district_count(void) { return (uint32_t)scale.warehouses * DISTRICTS; }

/* A district has a last name for every three customers, and starts with 70% delivered. */
static inline uint32_t name_count(void) { return (uint32_t)(scale.customers + 2) / 3; }
static inline uint32_t initially_delivered(void) { return (uint32_t)scale.customers * 7 / 10; }

static inline struct order_line* lines_of(const struct order* order) {
  return (struct order_line*)(order + 1);
}

#endif
