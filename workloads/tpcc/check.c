/* Posts each task to the books from before the run, which must then equal those from after it.
 *
 * A runtime that isolates by itself does not tell in which order the tasks ran, and none is needed:
 * money adds up, stock counts down modulo 91, and each task has said which orders it made or
 * delivered. With one thread the order is known, so each answer is checked exactly. */
#include "check.h"

#include "transactions.h"

static struct {
  struct books expected, found;
  bool serial;
  bool *paid, *noted; /* For each customer: in this run; and its data begins with such a payment. */
  uint64_t* counted;  /* For each item: the date of the last Stock-Level that met it. */
} ledger;

/* NULL if the district has no such order after the run. */
static const struct order_entry* found_order(uint32_t place, uint32_t id) {
  const struct district_entry* district = &ledger.found.districts[place];
  return id && id < district->next_order ? &district->orders[id] : NULL;
}

static uint64_t post_line(const struct task* task, const struct wanted* wanted, uint64_t digest) {
  struct stock_counts* counts =
      &ledger.expected.stock[wanted->supplier * scale.items + wanted->item];
  counts->quantity = 10 + (counts->quantity - 10 + 91 - wanted->quantity) % 91;
  counts->ytd += wanted->quantity;
  counts->orders++;
  if (wanted->supplier != task->warehouse) counts->remote_orders++;
  const struct order_line line = {
      .item = wanted->item,
      .supplier = wanted->supplier,
      .quantity = wanted->quantity,
      .amount = wanted->quantity * READ(tables.items[wanted->item].price)};
  return digest_line(digest, &line);
}

/* No two tasks have one date, so no two can claim one order. */
static void post_new_order(const struct task* task) {
  const uint32_t place = home_place(task), id = task->answer.order;
  if (task->lines[task->line_count - 1].item == scale.items) {
    CHECK(!id, ORDER " should be refused for its unused item", id, OF(place));
    return;
  }
  uint64_t digest = 0;
  for (unsigned i = 0; i < task->line_count; i++) digest = post_line(task, &task->lines[i], digest);
  const struct order_entry* order = found_order(place, id);
  CHECK(order && order->date == task->date && order->customer == task->customer &&
            order->lines_digest == digest,
        ORDER " should be what customer %u asked for", id, OF(place), task->customer);
  ledger.expected.districts[place].next_order++;
  struct customer_entry* buyer = customer_entry(&ledger.expected, place, task->customer);
  if (id > buyer->latest_order) buyer->latest_order = id;
}

static struct customer_entry* answered_customer(const struct task* task) {
  const uint32_t place = customer_place(task), id = customer_id(task);
  CHECK(task->answer.customer == id, "a look-up's answer should be " CUSTOMER, id, OF(place));
  return customer_entry(&ledger.expected, place, id);
}

static void check_balance(const struct task* task, const struct customer_entry* customer) {
  CHECK(!ledger.serial || task->answer.balance == customer->account.balance,
        "the balance shown to " CUSTOMER " should be %" PRId64, task->answer.customer,
        OF(customer_place(task)), customer->account.balance);
}

static void post_payment(const struct task* task) {
  struct customer_entry* payer = answered_customer(task);
  payer->account.balance -= task->amount;
  payer->account.ytd_payment += task->amount;
  payer->account.payments++;
  check_balance(task, payer);
  const struct history row = {.date = task->date,
                              .amount = task->amount,
                              .customer_warehouse = task->customer_warehouse,
                              .customer_district = task->customer_district,
                              .customer = (uint16_t)task->answer.customer};
  struct district_entry* district = &ledger.expected.districts[home_place(task)];
  district->ytd += task->amount;
  district->history_digest += digest_history(&row);
  if (!payer->bad_credit) return;
  const size_t at = (size_t)(payer - ledger.expected.customers);
  char note[NOTE_BYTES], front[NOTE_BYTES];
  write_note(note, task, row.customer);
  READ_BYTES(front, tables.customers[at].data, sizeof front);
  ledger.paid[at] = true;
  ledger.noted[at] |= !memcmp(note, front, sizeof note);
}

static void post_order_status(const struct task* task) {
  const union answer* answer = &task->answer;
  const struct customer_entry* customer = answered_customer(task);
  const struct order_entry* order = found_order(home_place(task), answer->order);
  check_balance(task, customer);
  CHECK(order && order->customer == answer->customer &&
            order->lines_digest == answer->lines_digest &&
            (!answer->carrier || answer->carrier == order->carrier) &&
            answer->delivered_lines == (answer->carrier ? order->line_count : 0U) &&
            (!ledger.serial || answer->order == customer->latest_order),
        "the order shown to " CUSTOMER " should be its latest, and whole", answer->customer,
        OF(home_place(task)));
}

static void post_delivery(const struct task* task) {
  for (uint32_t number = 0; number < DISTRICTS; number++) {
    const uint32_t place = place_of(task->warehouse, number), id = task->answer.delivered[number];
    struct district_entry* district = &ledger.expected.districts[place];
    const uint32_t oldest =
        district->oldest_waiting < district->next_order ? district->oldest_waiting : 0;
    CHECK(!ledger.serial || id == oldest, "the next to be delivered should be " ORDER, oldest,
          OF(place));
    if (!id) continue;
    const struct order_entry* order = found_order(place, id);
    CHECK(order && order->delivery_date == task->date && order->carrier == task->carrier,
          ORDER " should be delivered by carrier %u", id, OF(place), task->carrier);
    struct account* account = &customer_entry(&ledger.expected, place, order->customer)->account;
    account->balance += order->amount;
    account->deliveries++;
    district->oldest_waiting++;
  }
}

static void post_stock_level(const struct task* task) {
  if (!ledger.serial) return;
  const uint32_t place = home_place(task), next = ledger.expected.districts[place].next_order;
  const struct stock_counts* stock = &ledger.expected.stock[task->warehouse * scale.items];
  uint32_t low = 0;
  for (uint32_t id = next > RECENT_ORDERS ? next - RECENT_ORDERS : 1; id < next; id++) {
    const struct order_entry* order = found_order(place, id);
    CHECK(order, ORDER " should be present", id, OF(place));
    for (unsigned i = 0; i < order->line_count; i++) {
      const uint32_t item = READ(lines_of(order->row)[i].item);
      low += ledger.counted[item] != task->date && stock[item].quantity < task->threshold;
      ledger.counted[item] = task->date;
    }
  }
  CHECK(task->answer.order == next && task->answer.low_stock == low,
        "the items that are low for " PLACE " should be %" PRIu32, OF(place), low);
}

/* Before any task is posted. */
static void compare_old_orders(uint32_t place) {
  const struct district_entry* before = &ledger.expected.districts[place];
  for (uint32_t id = 1; id < before->next_order; id++) {
    const struct order_entry *was = &before->orders[id], *is = found_order(place, id);
    CHECK(is && is->date == was->date && is->customer == was->customer &&
              is->lines_digest == was->lines_digest &&
              (!was->carrier ||
               (is->carrier == was->carrier && is->delivery_date == was->delivery_date)),
          ORDER " should be as it was", id, OF(place));
  }
}

static uint64_t compare_district(uint32_t place) {
  const struct district_entry *is = &ledger.found.districts[place],
                              *want = &ledger.expected.districts[place];
  CHECK(is->ytd == want->ytd && is->history_digest == want->history_digest,
        "the takings of " PLACE " should be %" PRId64 ", with a row of history for each payment",
        OF(place), want->ytd);
  CHECK(is->next_order == want->next_order && is->oldest_waiting == want->oldest_waiting,
        "the waiting orders of " PLACE " should be from %" PRIu32 " to before %" PRIu32, OF(place),
        want->oldest_waiting, want->next_order);
  uint64_t digest = is->history_digest + is->next_order;
  for (uint32_t id = 0; id < scale.customers; id++) {
    const size_t at = place * scale.customers + id;
    const struct customer_entry *found = &ledger.found.customers[at],
                                *expected = &ledger.expected.customers[at];
    CHECK(!memcmp(&found->account, &expected->account, sizeof found->account),
          "the account of " CUSTOMER " should be %" PRId64 ", after %" PRIu32 " payments", id,
          OF(place), expected->account.balance, expected->account.payments);
    CHECK(ledger.paid[at] ? ledger.noted[at] : found->data_digest == expected->data_digest,
          "the data of " CUSTOMER " should be %s", id, OF(place),
          ledger.paid[at] ? "led by a payment" : "as it was");
    digest = digest_words(digest, &found->account, sizeof found->account);
  }
  return digest;
}

void compare_and_report(struct books before, const struct task* tasks, uint64_t count) {
  static void (*const post[KINDS])(const struct task*) = {
      post_new_order, post_payment, post_order_status, post_delivery, post_stock_level};
  ledger.expected = before;
  ledger.found = audit();
  ledger.serial = options.threads == 1;
  ledger.paid = volatile_array(place_count() * scale.customers, sizeof *ledger.paid);
  ledger.noted = volatile_array(place_count() * scale.customers, sizeof *ledger.noted);
  ledger.counted = volatile_array(scale.items, sizeof *ledger.counted);
  uint64_t digest = ledger.found.fixed_digest;
  CHECK(digest == before.fixed_digest, "the columns that nothing writes should be as they were");
  for (uint32_t place = 0; place < place_count(); place++) compare_old_orders(place);
  for (uint64_t i = 0; i < count; i++) post[tasks[i].kind](&tasks[i]);
  for (uint32_t place = 0; place < place_count(); place++)
    digest = scramble(digest + compare_district(place));
  for (uint64_t at = 0; at < scale.warehouses * scale.items; at++) {
    const struct stock_counts *is = &ledger.found.stock[at], *want = &ledger.expected.stock[at];
    CHECK(!memcmp(is, want, sizeof *is),
          "the stock of item %" PRIu64 " in warehouse %" PRIu64 " should be %" PRIu32
          ", after %" PRIu32 " orders",
          at % scale.items, at / scale.items, want->quantity, want->orders);
    digest = digest_words(digest, is, sizeof *is);
  }
  report(ledger.found.rows, digest);
}
