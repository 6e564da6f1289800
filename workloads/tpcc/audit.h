/* Reads the whole database into a snapshot in DRAM, and checks the twelve consistency conditions of
 * clause 3.3.2, every row's key, and the links and the index that stand in for a database's own. */
#ifndef WORKLOADS_TPCC_AUDIT_H
#define WORKLOADS_TPCC_AUDIT_H

#include "schema.h"

/* Formats for messages. IDS gives the two arguments of DISTRICT. */
#define DISTRICT "district %" PRIu32 " of warehouse %" PRIu32
#define IDS(district_key) (district_key) % DISTRICTS, (district_key) / DISTRICTS
#define CUSTOMER "customer %" PRIu32 " in " DISTRICT
#define ORDER "order %" PRIu32 " in " DISTRICT

struct order_entry {
  const struct order* row;
  uint64_t date, delivery_date, lines_digest;
  uint32_t amount;
  uint16_t customer, carrier, line_count;
  bool queued;
};

struct customer_entry {
  struct account account;
  uint32_t latest_order, history_rows;
  int64_t delivered, paid; /* By its order lines, and by the history. */
  uint64_t data_digest;
  bool bad_credit;
};

struct district_entry {
  int64_t ytd, paid;
  uint32_t next_order, oldest_waiting; /* Equal if none waits. */
  uint64_t history_digest;
  struct order_entry* orders; /* By id. */
};

struct snapshot {
  struct district_entry* districts;
  struct customer_entry* customers;
  struct stock_counts* stock;
  uint64_t rows, payments;
  uint64_t fixed_digest; /* Of the root's columns that never change. */
};

struct snapshot audit(void);

static inline struct customer_entry* customer_entry(const struct snapshot* snapshot,
                                                    uint32_t district_key, uint32_t id) {
  return &snapshot->customers[district_key * scale.customers + id];
}

/* Leaves out the bytes past the last whole word. */
static inline uint64_t digest_words(uint64_t digest, const void* bytes, size_t size) {
#pragma GCC unroll 64
  for (size_t at = 0; at < size / 8; at++) {
    uint64_t word;
    memcpy(&word, (const char*)bytes + 8 * at, 8);
    digest = digest * 3 + word;
  }
  return digest;
}

uint64_t digest_history(const struct history* row);

#endif
