#include "audit.h"

#include "../common/census.h"
#include "load.h"
#include "transactions.h"

uint64_t digest_history(const struct history* row) {
  const uint64_t who = place_of(row->customer_warehouse, row->customer_district);
  return scramble(scramble(row->date) + ((who << 16 | row->customer) << 32 | row->amount));
}

static void audit_site(struct books* books, const struct site* site, uint32_t place) {
  const struct site row = READ(*site);
  CHECK(place_of(row.warehouse, row.district) == place, PLACE " has another's row", OF(place));
  books->fixed_digest = digest_words(books->fixed_digest, &row, sizeof row);
  books->rows++;
}

static void audit_items(struct books* books) {
  for (uint32_t id = 0; id < scale.items; id++) {
    const struct item row = READ(tables.items[id]);
    CHECK(row.id == id, "item %" PRIu32 " has another's row", id);
    books->fixed_digest = digest_words(books->fixed_digest, &row, sizeof row);
  }
  books->rows += scale.items;
}

static void audit_stock(struct books* books, uint32_t warehouse) {
  for (uint32_t item = 0; item < scale.items; item++) {
    const struct stock row = READ(*stock_at(warehouse, item));
    CHECK(row.warehouse == warehouse && row.item == item && row.counts.quantity >= 10 &&
              row.counts.quantity <= 100,
          "the stock of item %" PRIu32 " in warehouse %" PRIu32 " is damaged", item, warehouse);
    books->stock[warehouse * scale.items + item] = row.counts;
    books->fixed_digest = digest_words(books->fixed_digest, (const char*)&row + sizeof row.counts,
                                       sizeof row - sizeof row.counts);
  }
  books->rows += scale.items;
}

static void audit_customers(struct books* books, uint32_t place) {
  for (uint32_t id = 0; id < scale.customers; id++) {
    const struct customer row = READ(*customer_at(place, id));
    CHECK(place_of(row.warehouse, row.district) == place && row.id == id,
          CUSTOMER " has another's row", id, OF(place));
    *customer_entry(books, place, id) =
        (struct customer_entry){.account = row.account,
                                .data_digest = digest_words(0, row.data, sizeof row.data),
                                .bad_credit = row.person.credit[0] == 'B'};
    books->fixed_digest = digest_words(books->fixed_digest + row.since + row.credit_limit,
                                       &row.person, sizeof row.person);
    books->payments += row.account.payments;
  }
  books->rows += scale.customers;
}

/* Names that rise strictly show that no customer is there twice, and so that each is there. */
static void audit_index(uint32_t place) {
  const uint16_t *starts = name_index(place), *ids = starts + name_count() + 1;
  struct full_name previous = {.last = 0};
  uint32_t rank = 0;
  bool sound = READ(starts[0]) == 0 && READ(starts[name_count()]) == scale.customers;
  for (uint32_t name = 0; sound && name < name_count(); name++) {
    char wanted[16] = "", last[16];
    spell_name(wanted, name);
    const uint32_t end = READ(starts[name + 1]);
    for (sound = rank < end && end <= scale.customers; sound && rank < end; rank++) {
      struct full_name found = {.last = (uint16_t)name, .customer = READ(ids[rank])};
      CHECK(found.customer < scale.customers, PLACE " indexes a stranger", OF(place));
      const struct person* person = &customer_at(place, found.customer)->person;
      READ_BYTES(found.first, person->first, sizeof found.first);
      READ_BYTES(last, person->last, sizeof last);
      sound = !memcmp(last, wanted, sizeof last) && compare_names(&previous, &found) < 0;
      previous = found;
    }
  }
  CHECK(sound, "the index of names in " PLACE " is wrong", OF(place));
}

static void audit_history(struct books* books, uint32_t place, uint64_t* rows) {
  struct district_entry* district = &books->districts[place];
  for (const struct history* at = READ(tables.districts[place].latest_history); at;) {
    visit_node(at, sizeof *at);
    const struct history row = READ(*at);
    CHECK(++*rows <= books->payments, "the history has more rows than there were payments");
    CHECK(place_of(row.warehouse, row.district) == place && row.customer < scale.customers &&
              row.customer_warehouse < scale.warehouses && row.customer_district < DISTRICTS,
          "the history of " PLACE " has a bad key", OF(place));
    struct customer_entry* payer = customer_entry(
        books, place_of(row.customer_warehouse, row.customer_district), row.customer);
    payer->paid += row.amount;
    payer->history_rows++;
    district->paid += row.amount;
    district->history_digest += digest_history(&row);
    at = row.earlier;
  }
}

/* Returns how many lines the order has, whatever its own row says. */
static uint32_t audit_lines(struct order_entry* entry, uint32_t id, uint32_t place) {
  for (uint32_t count = 0;;) {
    const struct order_line line = READ(lines_of(entry->row)[count]);
    CHECK(line.order == id && place_of(line.warehouse, line.district) == place &&
              line.number == count && line.item < scale.items &&
              (line.last || count + 1 < MAX_LINES),
          "a line of " ORDER " has a bad key", id, OF(place));
    CHECK(!line.delivery_date == !entry->carrier,
          "condition 7: " ORDER " and its lines disagree on its delivery", id, OF(place));
    CHECK(!count || line.delivery_date == entry->delivery_date,
          "the lines of " ORDER " were delivered on different dates", id, OF(place));
    entry->delivery_date = line.delivery_date;
    entry->lines_digest = digest_line(entry->lines_digest, &line);
    entry->amount += line.amount;
    count++;
    if (line.last) return count;
  }
}

static void audit_orders(struct books* books, uint32_t place, const struct district* row) {
  struct district_entry* district = &books->districts[place];
  uint64_t claimed = 0, lines = 0;
  uint32_t miscounted = 0;
  const struct order* at = row->latest_order;
  for (uint32_t id = row->next_order - 1; at || id; id--) {
    CHECK(at && id, "the orders of " PLACE " do not end at the first", OF(place));
    visit_node(at, sizeof *at);
    const struct order order = READ(*at);
    if (!district->orders) {
      CHECK(order.id == id,
            "condition 2: the latest order of " PLACE " is not just before its next", OF(place));
      district->orders = volatile_array(row->next_order, sizeof *district->orders);
    }
    CHECK(order.id == id && place_of(order.warehouse, order.district) == place &&
              order.customer < scale.customers,
          ORDER " has a bad key", id, OF(place));
    struct order_entry* entry = &district->orders[id];
    *entry = (struct order_entry){at, order.entry_date, .customer = order.customer,
                                  .carrier = order.carrier, .line_count = order.line_count};
    const uint32_t count = audit_lines(entry, id, place);
    if (count != order.line_count) miscounted = id;
    claimed += order.line_count;
    lines += count;
    struct customer_entry* buyer = customer_entry(books, place, order.customer);
    if (!buyer->latest_order) buyer->latest_order = id;
    if (order.carrier) buyer->delivered += entry->amount;
    at = order.earlier;
  }
  CHECK(district->orders, PLACE " has no orders", OF(place));
  CHECK(claimed == lines,
        "condition 4: the orders of " PLACE " count %" PRIu64 " lines but have %" PRIu64, OF(place),
        claimed, lines);
  CHECK(!miscounted, "condition 6: " ORDER " miscounts its lines", miscounted, OF(place));
  books->rows += row->next_order - 1 + lines;
}

static void audit_queue(struct books* books, uint32_t place, const struct district* row) {
  struct district_entry* district = &books->districts[place];
  const struct new_order* last = NULL;
  uint32_t count = 0, newest = 0;
  for (const struct new_order* at = row->queue_head; at; count++) {
    visit_node(at, sizeof *at);
    const struct new_order waiting = READ(*at);
    CHECK(waiting.id > newest && waiting.id < row->next_order &&
              waiting.order == district->orders[waiting.id].row &&
              place_of(waiting.warehouse, waiting.district) == place,
          "a new order of " PLACE " has a bad key", OF(place));
    CHECK(!last || waiting.id == newest + 1, "condition 3: the new orders of " PLACE " have a gap",
          OF(place));
    district->orders[waiting.id].queued = true;
    newest = waiting.id;
    last = at;
    at = waiting.next;
  }
  CHECK(!last || newest == row->next_order - 1,
        "condition 2: the latest new order of " PLACE " is not just before its next", OF(place));
  for (uint32_t id = 1; id < row->next_order; id++)
    CHECK(district->orders[id].queued == !district->orders[id].carrier,
          "condition 5: " ORDER " must have either a carrier or a new order", id, OF(place));
  CHECK(row->queue_tail == last, "the queue of " PLACE " has the wrong tail", OF(place));
  district->oldest_waiting = row->next_order - count;
  books->rows += count;
}

static void audit_takings(const struct books* books, uint32_t warehouse) {
  const struct district_entry* districts = &books->districts[place_of(warehouse, 0)];
  const int64_t ytd = READ(tables.warehouses[warehouse].ytd);
  int64_t taken = 0, paid = 0;
  for (uint32_t id = 0; id < DISTRICTS; id++) {
    taken += districts[id].ytd;
    paid += districts[id].paid;
  }
  CHECK(ytd == taken, "condition 1: warehouse %" PRIu32 " and its districts differ in takings",
        warehouse);
  CHECK(ytd == paid, "condition 8: the takings of warehouse %" PRIu32 " are not its history's",
        warehouse);
  for (uint32_t id = 0; id < DISTRICTS; id++)
    CHECK(districts[id].ytd == districts[id].paid,
          "condition 9: the takings of " PLACE " are not its history's", id, warehouse);
}

/* As written, condition 11 holds only until the first Delivery, so those are added to it. */
static void audit_accounts(const struct books* books, uint32_t place) {
  const struct district_entry* district = &books->districts[place];
  uint64_t delivered = delivered_at_first();
  for (uint32_t id = 0; id < scale.customers; id++) {
    const struct customer_entry* entry = customer_entry(books, place, id);
    CHECK(entry->account.balance == entry->delivered - entry->paid,
          "condition 10: the balance of " CUSTOMER " is not deliveries less history", id,
          OF(place));
    CHECK(entry->account.balance + entry->account.ytd_payment == entry->delivered,
          "condition 12: the balance and payments of " CUSTOMER " do not make its deliveries", id,
          OF(place));
    CHECK(entry->account.payments == entry->history_rows, CUSTOMER " miscounts its payments", id,
          OF(place));
    CHECK(entry->latest_order && READ(customer_at(place, id)->latest_order) ==
                                     district->orders[entry->latest_order].row,
          CUSTOMER " does not lead to its latest order", id, OF(place));
    delivered += entry->account.deliveries;
  }
  CHECK(district->oldest_waiting - 1 == delivered,
        "condition 11: the orders of " PLACE " less its new orders are not those delivered",
        OF(place));
}

struct books audit(void) {
  struct books books = {
      .districts = volatile_array(place_count(), sizeof *books.districts),
      .customers = volatile_array(place_count() * scale.customers, sizeof *books.customers),
      .stock = volatile_array(scale.warehouses * scale.items, sizeof *books.stock)};
  audit_items(&books);
  for (uint32_t place = 0; place < place_count(); place++) {
    audit_customers(&books, place);
    audit_index(place);
  }
  uint64_t history_rows = 0;
  begin_census();
  for (uint32_t place = 0; place < place_count(); place++) {
    const struct district row = READ(tables.districts[place]);
    books.districts[place].ytd = row.ytd;
    books.districts[place].next_order = row.next_order;
    audit_site(&books, &tables.districts[place].site, place);
    audit_history(&books, place, &history_rows);
    audit_orders(&books, place, &row);
    audit_queue(&books, place, &row);
  }
  for (uint32_t warehouse = 0; warehouse < scale.warehouses; warehouse++) {
    audit_site(&books, &tables.warehouses[warehouse].site, place_of(warehouse, 0));
    audit_stock(&books, warehouse);
    audit_takings(&books, warehouse);
  }
  for (uint32_t place = 0; place < place_count(); place++) audit_accounts(&books, place);
  end_census();
  books.rows += history_rows;
  return books;
}
