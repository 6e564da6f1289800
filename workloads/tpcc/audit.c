#include "audit.h"

#include "../common/census.h"
#include "load.h"
#include "transactions.h"

uint64_t digest_history(const struct history* row) {
  const uint64_t who = district_key_of(row->customer_warehouse, row->customer_district);
  return scramble(scramble(row->date) + ((who << 16 | row->customer) << 32 | row->amount));
}

static void audit_site(struct snapshot* snapshot, const struct site* site, uint32_t district_key) {
  const struct site row = READ(*site);
  CHECK(district_key_of(row.warehouse, row.district) == district_key, DISTRICT " has another's row",
        IDS(district_key));
  snapshot->fixed_digest = digest_words(snapshot->fixed_digest, &row, sizeof row);
  snapshot->rows++;
}

static void audit_items(struct snapshot* snapshot) {
  for (uint32_t id = 0; id < scale.items; id++) {
    const struct item row = READ(tables.items[id]);
    CHECK(row.id == id, "item %" PRIu32 " has another's row", id);
    snapshot->fixed_digest = digest_words(snapshot->fixed_digest, &row, sizeof row);
  }
  snapshot->rows += scale.items;
}

static void audit_stock(struct snapshot* snapshot, uint32_t warehouse) {
  for (uint32_t item = 0; item < scale.items; item++) {
    const struct stock row = READ(*stock_at(warehouse, item));
    CHECK(row.warehouse == warehouse && row.item == item && row.counts.quantity >= 10 &&
              row.counts.quantity <= 100,
          "the stock of item %" PRIu32 " in warehouse %" PRIu32 " is damaged", item, warehouse);
    snapshot->stock[warehouse * scale.items + item] = row.counts;
    snapshot->fixed_digest =
        digest_words(snapshot->fixed_digest, (const char*)&row + sizeof row.counts,
                     sizeof row - sizeof row.counts);
  }
  snapshot->rows += scale.items;
}

static void audit_customers(struct snapshot* snapshot, uint32_t district_key) {
  for (uint32_t id = 0; id < scale.customers; id++) {
    const struct customer row = READ(*customer_at(district_key, id));
    CHECK(district_key_of(row.warehouse, row.district) == district_key && row.id == id,
          CUSTOMER " has another's row", id, IDS(district_key));
    *customer_entry(snapshot, district_key, id) =
        (struct customer_entry){.account = row.account,
                                .data_digest = digest_words(0, row.data, sizeof row.data),
                                .bad_credit = row.person.credit[0] == 'B'};
    snapshot->fixed_digest = digest_words(snapshot->fixed_digest + row.since + row.credit_limit,
                                          &row.person, sizeof row.person);
    snapshot->payments += row.account.payments;
  }
  snapshot->rows += scale.customers;
}

/* Strictly ascending names prove that the index has no duplicate, and so has every customer. */
static void audit_index(uint32_t district_key) {
  const uint16_t *starts = name_index(district_key), *ids = starts + name_count() + 1;
  struct full_name previous = {.last = 0};
  uint32_t rank = 0;
  bool valid = READ(starts[0]) == 0 && READ(starts[name_count()]) == scale.customers;
  for (uint32_t name = 0; valid && name < name_count(); name++) {
    char wanted[16] = "", last[16];
    spell_name(wanted, name);
    const uint32_t end = READ(starts[name + 1]);
    for (valid = rank < end && end <= scale.customers; valid && rank < end; rank++) {
      struct full_name found = {.last = (uint16_t)name, .customer = READ(ids[rank])};
      CHECK(found.customer < scale.customers, DISTRICT " indexes an unknown customer",
            IDS(district_key));
      const struct person* person = &customer_at(district_key, found.customer)->person;
      READ_BYTES(found.first, person->first, sizeof found.first);
      READ_BYTES(last, person->last, sizeof last);
      valid = !memcmp(last, wanted, sizeof last) && compare_names(&previous, &found) < 0;
      previous = found;
    }
  }
  CHECK(valid, "the index of names in " DISTRICT " is wrong", IDS(district_key));
}

static void audit_history(struct snapshot* snapshot, uint32_t district_key, uint64_t* rows) {
  struct district_entry* district = &snapshot->districts[district_key];
  for (const struct history* at = READ(tables.districts[district_key].latest_history); at;) {
    visit_node(at, sizeof *at);
    const struct history row = READ(*at);
    CHECK(++*rows <= snapshot->payments, "the history has more rows than there were payments");
    CHECK(district_key_of(row.warehouse, row.district) == district_key &&
              row.customer < scale.customers && row.customer_warehouse < scale.warehouses &&
              row.customer_district < DISTRICTS,
          "the history of " DISTRICT " has a bad key", IDS(district_key));
    struct customer_entry* payer = customer_entry(
        snapshot, district_key_of(row.customer_warehouse, row.customer_district), row.customer);
    payer->paid += row.amount;
    payer->history_rows++;
    district->paid += row.amount;
    district->history_digest += digest_history(&row);
    at = row.earlier;
  }
}

/* Returns how many lines the order has, whatever its own row says. */
static uint32_t audit_lines(struct order_entry* entry, uint32_t id, uint32_t district_key) {
  for (uint32_t count = 0;;) {
    const struct order_line line = READ(lines_of(entry->row)[count]);
    CHECK(line.order == id && district_key_of(line.warehouse, line.district) == district_key &&
              line.number == count && line.item < scale.items &&
              (line.last || count + 1 < MAX_LINES),
          "a line of " ORDER " has a bad key", id, IDS(district_key));
    CHECK(!line.delivery_date == !entry->carrier,
          "condition 7: " ORDER " and its lines disagree on its delivery", id, IDS(district_key));
    CHECK(!count || line.delivery_date == entry->delivery_date,
          "the lines of " ORDER " were delivered on different dates", id, IDS(district_key));
    entry->delivery_date = line.delivery_date;
    entry->lines_digest = digest_line(entry->lines_digest, &line);
    entry->amount += line.amount;
    count++;
    if (line.last) return count;
  }
}

static void audit_orders(struct snapshot* snapshot, uint32_t district_key,
                         const struct district* row) {
  struct district_entry* district = &snapshot->districts[district_key];
  uint64_t claimed = 0, lines = 0;
  uint32_t miscounted = 0;
  const struct order* at = row->latest_order;
  for (uint32_t id = row->next_order - 1; at || id; id--) {
    CHECK(at && id, "the orders of " DISTRICT " do not end at the first", IDS(district_key));
    visit_node(at, sizeof *at);
    const struct order order = READ(*at);
    if (!district->orders) {
      CHECK(order.id == id,
            "condition 2: the latest order of " DISTRICT " is not just before its next",
            IDS(district_key));
      district->orders = volatile_array(row->next_order, sizeof *district->orders);
    }
    CHECK(order.id == id && district_key_of(order.warehouse, order.district) == district_key &&
              order.customer < scale.customers,
          ORDER " has a bad key", id, IDS(district_key));
    struct order_entry* entry = &district->orders[id];
    *entry = (struct order_entry){at, order.entry_date, .customer = order.customer,
                                  .carrier = order.carrier, .line_count = order.line_count};
    const uint32_t count = audit_lines(entry, id, district_key);
    if (count != order.line_count) miscounted = id;
    claimed += order.line_count;
    lines += count;
    struct customer_entry* buyer = customer_entry(snapshot, district_key, order.customer);
    if (!buyer->latest_order) buyer->latest_order = id;
    if (order.carrier) buyer->delivered += entry->amount;
    at = order.earlier;
  }
  CHECK(district->orders, DISTRICT " has no orders", IDS(district_key));
  CHECK(claimed == lines,
        "condition 4: the orders of " DISTRICT " count %" PRIu64 " lines but have %" PRIu64,
        IDS(district_key), claimed, lines);
  CHECK(!miscounted, "condition 6: " ORDER " miscounts its lines", miscounted, IDS(district_key));
  snapshot->rows += row->next_order - 1 + lines;
}

static void audit_queue(struct snapshot* snapshot, uint32_t district_key,
                        const struct district* row) {
  struct district_entry* district = &snapshot->districts[district_key];
  const struct new_order* last = NULL;
  uint32_t count = 0, newest = 0;
  for (const struct new_order* at = row->queue_head; at; count++) {
    visit_node(at, sizeof *at);
    const struct new_order waiting = READ(*at);
    CHECK(waiting.id > newest && waiting.id < row->next_order &&
              waiting.order == district->orders[waiting.id].row &&
              district_key_of(waiting.warehouse, waiting.district) == district_key,
          "a new order of " DISTRICT " has a bad key", IDS(district_key));
    CHECK(!last || waiting.id == newest + 1,
          "condition 3: the new orders of " DISTRICT " have a gap", IDS(district_key));
    district->orders[waiting.id].queued = true;
    newest = waiting.id;
    last = at;
    at = waiting.next;
  }
  CHECK(!last || newest == row->next_order - 1,
        "condition 2: the latest new order of " DISTRICT " is not just before its next",
        IDS(district_key));
  for (uint32_t id = 1; id < row->next_order; id++)
    CHECK(district->orders[id].queued == !district->orders[id].carrier,
          "condition 5: " ORDER " must have either a carrier or a new order", id,
          IDS(district_key));
  CHECK(row->queue_tail == last, "the queue of " DISTRICT " has the wrong tail", IDS(district_key));
  district->oldest_waiting = row->next_order - count;
  snapshot->rows += count;
}

static void audit_ytd(const struct snapshot* snapshot, uint32_t warehouse) {
  const struct district_entry* districts = &snapshot->districts[district_key_of(warehouse, 0)];
  const int64_t ytd = READ(tables.warehouses[warehouse].ytd);
  int64_t total = 0, paid = 0;
  for (uint32_t id = 0; id < DISTRICTS; id++) {
    total += districts[id].ytd;
    paid += districts[id].paid;
  }
  CHECK(ytd == total, "condition 1: warehouse %" PRIu32 " and its districts differ in their totals",
        warehouse);
  CHECK(ytd == paid, "condition 8: the total of warehouse %" PRIu32 " is not its history's",
        warehouse);
  for (uint32_t id = 0; id < DISTRICTS; id++)
    CHECK(districts[id].ytd == districts[id].paid,
          "condition 9: the total of " DISTRICT " is not its history's", id, warehouse);
}

/* As written, condition 11 holds only until the first Delivery, so those are added to it. */
static void audit_accounts(const struct snapshot* snapshot, uint32_t district_key) {
  const struct district_entry* district = &snapshot->districts[district_key];
  uint64_t delivered = initially_delivered();
  for (uint32_t id = 0; id < scale.customers; id++) {
    const struct customer_entry* entry = customer_entry(snapshot, district_key, id);
    CHECK(entry->account.balance == entry->delivered - entry->paid,
          "condition 10: the balance of " CUSTOMER " is not deliveries less history", id,
          IDS(district_key));
    CHECK(entry->account.balance + entry->account.ytd_payment == entry->delivered,
          "condition 12: the balance and payments of " CUSTOMER " do not make its deliveries", id,
          IDS(district_key));
    CHECK(entry->account.payments == entry->history_rows, CUSTOMER " miscounts its payments", id,
          IDS(district_key));
    CHECK(entry->latest_order && READ(customer_at(district_key, id)->latest_order) ==
                                     district->orders[entry->latest_order].row,
          CUSTOMER " does not lead to its latest order", id, IDS(district_key));
    delivered += entry->account.deliveries;
  }
  CHECK(district->oldest_waiting - 1 == delivered,
        "condition 11: the orders of " DISTRICT " less its new orders are not those delivered",
        IDS(district_key));
}

struct snapshot audit(void) {
  struct snapshot snapshot = {
      .districts = volatile_array(district_count(), sizeof *snapshot.districts),
      .customers = volatile_array(district_count() * scale.customers, sizeof *snapshot.customers),
      .stock = volatile_array(scale.warehouses * scale.items, sizeof *snapshot.stock)};
  audit_items(&snapshot);
  for (uint32_t district_key = 0; district_key < district_count(); district_key++) {
    audit_customers(&snapshot, district_key);
    audit_index(district_key);
  }
  uint64_t history_rows = 0;
  begin_census();
  for (uint32_t district_key = 0; district_key < district_count(); district_key++) {
    const struct district row = READ(tables.districts[district_key]);
    snapshot.districts[district_key].ytd = row.ytd;
    snapshot.districts[district_key].next_order = row.next_order;
    audit_site(&snapshot, &tables.districts[district_key].site, district_key);
    audit_history(&snapshot, district_key, &history_rows);
    audit_orders(&snapshot, district_key, &row);
    audit_queue(&snapshot, district_key, &row);
  }
  for (uint32_t warehouse = 0; warehouse < scale.warehouses; warehouse++) {
    audit_site(&snapshot, &tables.warehouses[warehouse].site, district_key_of(warehouse, 0));
    audit_stock(&snapshot, warehouse);
    audit_ytd(&snapshot, warehouse);
  }
  for (uint32_t district_key = 0; district_key < district_count(); district_key++)
    audit_accounts(&snapshot, district_key);
  end_census();
  snapshot.rows += history_rows;
  return snapshot;
}
