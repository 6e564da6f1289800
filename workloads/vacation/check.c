#include "check.h"

#include <inttypes.h>

#include "../common/census.h"
#include "../common/random.h"

static const char* const row_names[TABLES] = {"car", "flight", "room", "customer"};

/* The walk in progress. */
static struct {
  struct model model;
  unsigned table, tree;
} walk;

static const void* visit_row(uint64_t id, uint64_t value) {
  const uint64_t* row = (const uint64_t*)(uintptr_t)value; /* Every row starts with its id. */
  const char* name = row_names[walk.table];
  CHECK(id < agency.rows, "%s %" PRIu64 " is out of range", name, id);
  CHECK(tree_index(walk.table, id) == walk.tree, "%s %" PRIu64 " is in the wrong shard", name, id);
  visit_node(row, LINE);
  CHECK(READ(*row) == id, "%s %" PRIu64 " has another's row", name, id);
  return row;
}

static void visit_customer(uint64_t id, uint64_t value) {
  const struct customer* customer = visit_row(id, value);
  walk.model.customers[id].present = true;
  uint64_t least_rank = 0;
  for (const struct booking* at = READ(customer->bookings); at; at = READ(at->next)) {
    visit_node(at, sizeof *at);
    const struct booking booking = READ(*at);
    CHECK(booking.kind < KINDS && booking.id < agency.rows,
          "customer %" PRIu64 " has a booking that is out of range", id);
    CHECK(booking_rank(booking.kind, booking.id) >= least_rank,
          "the bookings of customer %" PRIu64 " are out of order", id);
    least_rank = booking_rank(booking.kind, booking.id) + 1;
    model_book(&walk.model, id, booking.kind, booking.id, booking.price);
  }
}

/* The customers come first, so the model has counted the offer's bookings. */
static void visit_offer(uint64_t id, uint64_t value) {
  const struct offer offer = READ(*(const struct offer*)visit_row(id, value));
  struct offer_model* seen = &walk.model.offers[walk.table][id];
  const char* name = row_names[walk.table];
  CHECK(offer.used == seen->used,
        "%s %" PRIu64 " has %" PRIu64 " seats in use but %" PRIu32 " bookings", name, id,
        offer.used, seen->used);
  CHECK(offer.total > 0 && offer.total % LOT == 0 && offer.used <= offer.total &&
            offer.free == offer.total - offer.used,
        "the seats of %s %" PRIu64 " do not add up", name, id);
  CHECK(offer.price > 0 && offer.price <= UINT16_MAX, "%s %" PRIu64 " has a bad price", name, id);
  seen->total = (uint32_t)offer.total;
  seen->price = (uint32_t)offer.price;
}

static void walk_table(unsigned table, rb_visitor* visit) {
  walk.table = table;
  for (unsigned shard = 0; shard < agency.shards; shard++) {
    walk.tree = tree_index(table, shard);
    rb_walk(&agency.trees[walk.tree], visit);
  }
}

struct model read_agency(void) {
  struct model* model = &walk.model;
  model->customers = volatile_array(agency.rows, sizeof *model->customers);
  for (unsigned kind = 0; kind < KINDS; kind++)
    model->offers[kind] = volatile_array(agency.rows, sizeof **model->offers);
  begin_census();
  walk_table(CUSTOMERS, visit_customer);
  for (unsigned kind = 0; kind < KINDS; kind++) {
    walk_table(kind, visit_offer);
    for (uint32_t id = 0; id < agency.rows; id++)
      CHECK(model->offers[kind][id].total || !model->offers[kind][id].used,
            "%s %" PRIu32 " is booked but does not exist", row_names[kind], id);
  }
  end_census();
  return *model;
}

static uint64_t digest_of(const struct customer_model* customer) {
  uint64_t digest = customer->present;
  for (const struct booking* booking = customer->bookings; booking; booking = booking->next)
    digest += scramble(booking->price << 40 ^ booking_rank(booking->kind, booking->id));
  return digest;
}

void compare_and_report(const struct model* expected) {
  const struct model found = read_agency();
  uint64_t items = 0, digest = 0;
  for (uint32_t id = 0; id < agency.rows; id++) {
    for (unsigned kind = 0; kind < KINDS; kind++) {
      const struct offer_model *is = &found.offers[kind][id], *want = &expected->offers[kind][id];
      CHECK(!memcmp(is, want, sizeof *is),
            "%s %" PRIu32 " should be %" PRIu32 " seats, %" PRIu32 " in use, at %" PRIu32,
            row_names[kind], id, want->total, want->used, want->price);
      items += is->total > 0;
      digest = scramble(digest + ((uint64_t)is->total << 16 | is->price));
    }
    const uint64_t account = digest_of(&found.customers[id]);
    CHECK(account == digest_of(&expected->customers[id]), "customer %" PRIu32 " should be %s", id,
          expected->customers[id].present ? "present, with other bookings" : "absent");
    items += found.customers[id].present;
    digest += account;
  }
  report(items, digest);
}
