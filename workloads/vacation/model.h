/* What the agency's tables should hold. It lies in DRAM. */
#ifndef WORKLOADS_VACATION_MODEL_H
#define WORKLOADS_VACATION_MODEL_H

#include "agency.h"

struct offer_model {
  uint32_t total, used, price; /* All zero if there is no such offer. */
};

/* Its bookings are in DRAM, and in no order. */
struct customer_model {
  bool present;
  struct booking* bookings;
};

struct model {
  struct offer_model* offers[KINDS];
  struct customer_model* customers;
};

void model_book(struct model* model, uint64_t customer, uint64_t kind, uint64_t id, uint64_t price);
/* Repeats a task, and checks a deleted customer's bill. */
void model_perform(struct model* model, const struct task* task);

#endif
