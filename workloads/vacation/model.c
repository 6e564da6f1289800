#include "model.h"

#include <inttypes.h>
#include <stdlib.h>

void model_book(struct model* model, uint64_t customer, uint64_t kind, uint64_t id,
                uint64_t price) {
  struct booking* booking = volatile_array(1, sizeof *booking);
  *booking = (struct booking){model->customers[customer].bookings, kind, id, price};
  model->customers[customer].bookings = booking;
  model->offers[kind][id].used++;
}

static void model_reserve(struct model* model, const struct task* task, unsigned kind) {
  uint32_t id = 0, price = 0;
  for (const struct query* query = task->queries; query < task->queries + task->query_count;
       query++) {
    if (query->kind != kind || model->offers[kind][query->id].price <= price) continue;
    id = query->id;
    price = model->offers[kind][id].price;
  }
  if (!price) return;
  struct customer_model* customer = &model->customers[task->customer];
  customer->present = true;
  for (const struct booking* booking = customer->bookings; booking; booking = booking->next)
    if (booking->kind == kind && booking->id == id) return;
  if (model->offers[kind][id].used < model->offers[kind][id].total)
    model_book(model, task->customer, kind, id, price);
}

static void model_delete(struct model* model, const struct task* task) {
  struct customer_model* customer = &model->customers[task->customer];
  uint64_t bill = 0;
  for (struct booking* booking; (booking = customer->bookings); free(booking)) {
    model->offers[booking->kind][booking->id].used--;
    bill += booking->price;
    customer->bookings = booking->next;
  }
  customer->present = false;
  CHECK(task->bill == bill, "the bill of customer %" PRIu32 " should be %" PRIu64, task->customer,
        bill);
}

static void model_update(struct model* model, const struct query* query) {
  struct offer_model* offer = &model->offers[query->kind][query->id];
  if (query->price) {
    offer->total += LOT;
    offer->price = query->price;
  } else if (query->kind == FLIGHTS) {
    if (offer->used == 0) offer->total = 0;
  } else if (offer->total >= offer->used + LOT) {
    offer->total -= LOT;
  }
  if (offer->total == 0) offer->price = 0;
}

void model_perform(struct model* model, const struct task* task) {
  if (task->action == MAKE_RESERVATION)
    for (unsigned kind = 0; kind < KINDS; kind++) model_reserve(model, task, kind);
  else if (task->action == DELETE_CUSTOMER)
    model_delete(model, task);
  else
    for (unsigned i = 0; i < task->query_count; i++) model_update(model, &task->queries[i]);
}
