#include "agency.h"

#include "../common/replay.h"

struct agency agency = {.shards = 64};

static struct rb_tree* tree_of(uint64_t table, uint64_t id) {
  return &agency.trees[tree_index(table, id)];
}

static void* row_at(const struct rb_place* place) {
  return place->node ? (void*)(uintptr_t)READ(place->node->value) : NULL;
}

void* find_row(uint64_t table, uint64_t id) {
  const struct rb_place place = rb_seek(tree_of(table, id), id);
  return row_at(&place);
}

static void delete_row(struct rb_tree* tree, const struct rb_place* place) {
  tx_free(row_at(place));
  rb_erase(tree, place->node);
}

struct offer* find_or_add_offer(unsigned kind, uint32_t id) {
  struct rb_tree* tree = tree_of(kind, id);
  const struct rb_place place = rb_seek(tree, id);
  if (place.node) return row_at(&place);
  struct offer* offer = tx_alloc(sizeof *offer);
  WRITE(*offer, (struct offer){.id = id});
  rb_insert(tree, &place, id, (uintptr_t)offer);
  return offer;
}

struct customer* find_or_add_customer(uint32_t id) {
  struct rb_tree* tree = tree_of(CUSTOMERS, id);
  const struct rb_place place = rb_seek(tree, id);
  if (place.node) return row_at(&place);
  struct customer* customer = tx_alloc(sizeof *customer);
  WRITE(*customer, (struct customer){.id = id});
  rb_insert(tree, &place, id, (uintptr_t)customer);
  return customer;
}

void add_seats(struct offer* offer, uint64_t seats, uint64_t price) {
  WRITE(offer->total, READ(offer->total) + seats);
  WRITE(offer->free, READ(offer->free) + seats);
  WRITE(offer->price, price);
}

/* Withdraws LOT free cars or rooms, or a whole flight if nobody has booked it. */
static void withdraw_seats(unsigned kind, uint32_t id) {
  struct rb_tree* tree = tree_of(kind, id);
  const struct rb_place place = rb_seek(tree, id);
  struct offer* offer = row_at(&place);
  if (!offer) return;
  const uint64_t total = READ(offer->total), seats = kind == FLIGHTS ? total : LOT;
  if (READ(offer->free) < seats) return;
  if (seats == total) {
    delete_row(tree, &place);
  } else {
    WRITE(offer->total, total - seats);
    WRITE(offer->free, READ(offer->free) - seats);
  }
}

static void book(struct customer* customer, unsigned kind, struct offer* offer) {
  if (READ(offer->free) == 0) return;
  const uint64_t id = READ(offer->id), rank = booking_rank(kind, id);
  struct booking **link = &customer->bookings, *next;
  for (; (next = READ(*link)); link = &next->next) {
    const uint64_t here = booking_rank(READ(next->kind), READ(next->id));
    if (here == rank) return;
    if (here > rank) break;
  }
  struct booking* booking = tx_alloc(sizeof *booking);
  const struct booking fresh = {next, kind, id, READ(offer->price)};
  WRITE(*booking, fresh);
  WRITE(*link, booking);
  WRITE(offer->used, READ(offer->used) + 1);
  WRITE(offer->free, READ(offer->free) - 1);
}

/* Books the most expensive of the queried offers of each kind. */
static void make_reservation(const struct task* task) {
  struct offer* priciest[KINDS] = {NULL};
  for (unsigned i = 0; i < task->query_count; i++) {
    const struct query query = task->queries[i];
    struct offer *offer = find_row(query.kind, query.id), **best = &priciest[query.kind];
    if (offer && (!*best || READ(offer->price) > READ((*best)->price))) *best = offer;
  }
  struct customer* customer = NULL;
  for (unsigned kind = 0; kind < KINDS; kind++) {
    if (!priciest[kind]) continue;
    if (!customer) customer = find_or_add_customer(task->customer);
    book(customer, kind, priciest[kind]);
  }
}

/* Cancels the customer's bookings, and returns their total price. */
static uint64_t delete_customer(const struct task* task) {
  struct rb_tree* tree = tree_of(CUSTOMERS, task->customer);
  const struct rb_place place = rb_seek(tree, task->customer);
  const struct customer* customer = row_at(&place);
  if (!customer) return 0;
  uint64_t bill = 0;
  for (struct booking *booking = READ(customer->bookings), *next; booking; booking = next) {
    struct offer* offer = find_row(READ(booking->kind), READ(booking->id));
    WRITE(offer->used, READ(offer->used) - 1);
    WRITE(offer->free, READ(offer->free) + 1);
    bill += READ(booking->price);
    next = READ(booking->next);
    tx_free(booking);
  }
  delete_row(tree, &place);
  return bill;
}

static void update_tables(const struct task* task) {
  for (unsigned i = 0; i < task->query_count; i++) {
    const struct query query = task->queries[i];
    if (query.price)
      add_seats(find_or_add_offer(query.kind, query.id), LOT, query.price);
    else
      withdraw_seats(query.kind, query.id);
  }
}

void perform(struct task* task) {
  TX_BEGIN();
  if (task->action == MAKE_RESERVATION)
    make_reservation(task);
  else if (task->action == DELETE_CUSTOMER)
    task->bill = delete_customer(task);
  else
    update_tables(task);
  record_timestamp();
  TX_END();
}
