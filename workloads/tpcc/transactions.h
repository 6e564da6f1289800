/* The five transactions, by clauses 2.4.2 to 2.8.2. Each runs inside one section, and changes
 * nothing outside the heap but its own stack and `answer`. */
#ifndef WORKLOADS_TPCC_TRANSACTIONS_H
#define WORKLOADS_TPCC_TRANSACTIONS_H

#include "inputs.h"
#include "tables.h"

#define NOTE_BYTES 32

/* Takes no locks. */
void perform(const struct task* task, union answer* answer);

static inline uint32_t home_district_key(const struct task* task) {
  return district_key_of(task->warehouse, task->district);
}

static inline uint32_t customer_district_key(const struct task* task) {
  return district_key_of(task->customer_warehouse, task->customer_district);
}

static inline uint32_t customer_id(const struct task* task) {
  return task->by_name ? customer_named(customer_district_key(task), task->customer)
                       : task->customer;
}

/* Folds in the columns of a line that never change. */
static inline uint64_t digest_line(uint64_t digest, const struct order_line* line) {
  const uint64_t what = (uint64_t)line->item << 32 | line->supplier << 16 | line->quantity;
  return (digest * 31 + what) * 31 + line->amount;
}

/* What a payment puts at the front of a bad-credit customer's data: six fixed-width numbers. */
void write_note(char note[NOTE_BYTES], const struct task* task, uint32_t customer);

#endif
