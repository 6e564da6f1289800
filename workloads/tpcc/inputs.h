/* The inputs of the five transactions, by clauses 2.4 to 2.8. */
#ifndef WORKLOADS_TPCC_INPUTS_H
#define WORKLOADS_TPCC_INPUTS_H

#include "../common/random.h"
#include "schema.h"

enum kind { NEW_ORDER, PAYMENT, ORDER_STATUS, DELIVERY, STOCK_LEVEL, KINDS };
enum mix { WRITE_MIX, READ_MIX, MIXES };

/* NURand's constants C. Clause 2.1.6.1 wants those for last names 65 to 119 apart. */
enum { C_ITEM = 5113, C_CUSTOMER = 614, C_NAME_LOADING = 91, C_NAME_RUNNING = 173 };

struct order_item {
  uint32_t item; /* scale.items stands for the specification's unused item. */
  uint16_t supplier, quantity;
};

/* What a transaction tells its terminal, as far as the check needs it. */
union answer {
  struct {
    uint32_t order; /* Made or shown. For Stock-Level, the district's next. */
    uint32_t customer, low_stock;
    uint32_t delivered_lines; /* Of the order shown. */
    uint32_t carrier;         /* Of the order shown, at that time. */
    int64_t balance;
    uint64_t lines_digest;
  };
  uint32_t delivered[DISTRICTS]; /* The orders, or 0 where none was waiting. */
};

struct task {
  uint64_t date;
  uint32_t amount;
  uint16_t warehouse, customer_warehouse;
  uint16_t customer; /* An id, or a last name's number. */
  uint8_t kind, district, customer_district, by_name, line_count, carrier, threshold;
  union answer answer;
  struct order_item lines[MAX_LINES];
};

static inline uint32_t between(struct random* random, uint32_t least, uint32_t most) {
  return least + random_below(random, most - least + 1);
}

static inline bool chance(struct random* random, uint32_t percent) {
  return random_below(random, 100) < percent;
}

/* Of the customers of Payment and Order-Status, those that are found by their last name. */
extern uint64_t by_name_percent;

/* The number of a last name, by NURand with the constant `c`. */
uint16_t draw_name(struct random* random, uint32_t c);

/* Warehouses go round-robin to the threads, or threads to the warehouses if those are fewer. */
uint16_t draw_home(struct random* random, uint32_t thread, uint32_t threads);

/* `task` must be zero. Its date is left to the caller. */
void draw_task(struct random* random, enum mix mix, uint16_t home, struct task* task);

#endif
