/* The travel agency's four tables, and its three transactions. */
#ifndef WORKLOADS_VACATION_AGENCY_H
#define WORKLOADS_VACATION_AGENCY_H

#include "../common/redblack.h"

#define MAX_QUERIES 16
#define LOT 100 /* Seats are added and withdrawn in lots of this many. */

enum table { CARS, FLIGHTS, ROOMS, CUSTOMERS, TABLES, KINDS = CUSTOMERS };

/* A row of one of the first three tables. It exists while it has seats. */
struct offer {
  uint64_t id, total, used, free, price;
};

/* A customer holds at most one for each offer, in order of booking_rank. */
struct booking {
  struct booking* next;
  uint64_t kind, id, price;
};

struct customer {
  uint64_t id;
  struct booking* bookings;
};

struct query {
  uint32_t id;
  uint16_t kind;
  uint16_t price; /* For an update: the price of an added lot, or 0 to withdraw seats. */
};

struct task {
  enum { MAKE_RESERVATION, DELETE_CUSTOMER, UPDATE_TABLES } action;
  uint32_t customer, query_count, time;
  const struct query* queries;
  uint64_t bill; /* What a deleted customer owed. */
};

/* Each table is split by id over several trees, with a lock for each tree. */
struct agency {
  struct rb_tree* trees;
  uint64_t shards;
  uint32_t rows; /* The ids of every table are below this. */
};
extern struct agency agency;

static inline unsigned tree_index(uint64_t table, uint64_t id) {
  return (unsigned)(table * agency.shards + (uint32_t)id % (uint32_t)agency.shards);
}

static inline uint64_t booking_rank(uint64_t kind, uint64_t id) { return kind << 32 | id; }

/* One section. It takes no locks. */
void perform(struct task* task);

/* NULL if the table has no such row. */
void* find_row(uint64_t table, uint64_t id);

/* These are for use inside a section. A new offer has no seats, so the caller must add some. */
struct offer* find_or_add_offer(unsigned kind, uint32_t id);
struct customer* find_or_add_customer(uint32_t id);
void add_seats(struct offer* offer, uint64_t seats, uint64_t price);

#endif
