/* Applies each task to the snapshot from before the run, which must then equal that from after it.
 *
 * A runtime that isolates by itself does not tell in which order the tasks ran, and none is needed:
 * money adds up, stock counts down modulo 91, and each task has said which orders it made or
 * delivered. With one thread the order is known, so each answer is checked exactly. */
#include "check.h"

#include "transactions.h"

static struct {
  struct snapshot expected, found;
  bool serial;
  bool* paid;        /* For each customer with bad credit: whether it paid in this run. */
  bool* noted;       /* Whether its data begins with the note of such a payment. */
  uint64_t* counted; /* For each item: the date of the last Stock-Level that counted it. */
} check;

/* NULL if the district has no such order after the run. */
static const struct order_entry* found_order(uint32_t district_key, uint32_t id) {
  const struct district_entry* district = &check.found.districts[district_key];
  return id && id < district->next_order ? &district->orders[id] : NULL;
}

static uint64_t apply_line(const struct task* task, const struct order_item* wanted,
                           uint64_t digest) {
  struct stock_counts* counts =
      &check.expected.stock[wanted->supplier * scale.items + wanted->item];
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
static void apply_new_order(const struct task* task) {
  const uint32_t district_key = home_district_key(task), id = task->answer.order;
  if (task->lines[task->line_count - 1].item == scale.items) {
    CHECK(!id, ORDER " should be refused for its unused item", id, IDS(district_key));
    return;
  }
  uint64_t digest = 0;
  for (unsigned i = 0; i < task->line_count; i++)
    digest = apply_line(task, &task->lines[i], digest);
  const struct order_entry* order = found_order(district_key, id);
  CHECK(order && order->date == task->date && order->customer == task->customer &&
            order->lines_digest == digest,
        ORDER " should be what customer %u asked for", id, IDS(district_key), task->customer);
  check.expected.districts[district_key].next_order++;
  struct customer_entry* buyer = customer_entry(&check.expected, district_key, task->customer);
  if (id > buyer->latest_order) buyer->latest_order = id;
}

static struct customer_entry* answered_customer(const struct task* task) {
  const uint32_t district_key = customer_district_key(task), id = customer_id(task);
  CHECK(task->answer.customer == id, "a look-up's answer should be " CUSTOMER, id,
        IDS(district_key));
  return customer_entry(&check.expected, district_key, id);
}

static void check_balance(const struct task* task, const struct customer_entry* customer) {
  CHECK(!check.serial || task->answer.balance == customer->account.balance,
        "the balance shown to " CUSTOMER " should be %" PRId64, task->answer.customer,
        IDS(customer_district_key(task)), customer->account.balance);
}

static void apply_payment(const struct task* task) {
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
  struct district_entry* district = &check.expected.districts[home_district_key(task)];
  district->ytd += task->amount;
  district->history_digest += digest_history(&row);
  if (!payer->bad_credit) return;
  const size_t at = (size_t)(payer - check.expected.customers);
  char note[NOTE_BYTES], front[NOTE_BYTES];
  write_note(note, task, row.customer);
  READ_BYTES(front, tables.customers[at].data, sizeof front);
  check.paid[at] = true;
  check.noted[at] |= !memcmp(note, front, sizeof note);
}

static void apply_order_status(const struct task* task) {
  const union answer* answer = &task->answer;
  const struct customer_entry* customer = answered_customer(task);
  const struct order_entry* order = found_order(home_district_key(task), answer->order);
  check_balance(task, customer);
  CHECK(order && order->customer == answer->customer &&
            order->lines_digest == answer->lines_digest &&
            (!answer->carrier || answer->carrier == order->carrier) &&
            answer->delivered_lines == (answer->carrier ? order->line_count : 0U) &&
            (!check.serial || answer->order == customer->latest_order),
        "the order shown to " CUSTOMER " should be its latest, and whole", answer->customer,
        IDS(home_district_key(task)));
}

static void apply_delivery(const struct task* task) {
  for (uint32_t number = 0; number < DISTRICTS; number++) {
    const uint32_t district_key = district_key_of(task->warehouse, number),
                   id = task->answer.delivered[number];
    struct district_entry* district = &check.expected.districts[district_key];
    const uint32_t oldest =
        district->oldest_waiting < district->next_order ? district->oldest_waiting : 0;
    CHECK(!check.serial || id == oldest, "the next to be delivered should be " ORDER, oldest,
          IDS(district_key));
    if (!id) continue;
    const struct order_entry* order = found_order(district_key, id);
    CHECK(order && order->delivery_date == task->date && order->carrier == task->carrier,
          ORDER " should be delivered by carrier %u", id, IDS(district_key), task->carrier);
    struct account* account =
        &customer_entry(&check.expected, district_key, order->customer)->account;
    account->balance += order->amount;
    account->deliveries++;
    district->oldest_waiting++;
  }
}

static void apply_stock_level(const struct task* task) {
  if (!check.serial) return;
  const uint32_t district_key = home_district_key(task),
                 next = check.expected.districts[district_key].next_order;
  const struct stock_counts* stock = &check.expected.stock[task->warehouse * scale.items];
  uint32_t low = 0;
  for (uint32_t id = next > RECENT_ORDERS ? next - RECENT_ORDERS : 1; id < next; id++) {
    const struct order_entry* order = found_order(district_key, id);
    CHECK(order, ORDER " should be present", id, IDS(district_key));
    for (unsigned i = 0; i < order->line_count; i++) {
      const uint32_t item = READ(lines_of(order->row)[i].item);
      low += check.counted[item] != task->date && stock[item].quantity < task->threshold;
      check.counted[item] = task->date;
    }
  }
  CHECK(task->answer.order == next && task->answer.low_stock == low,
        "the items that are low for " DISTRICT " should be %" PRIu32, IDS(district_key), low);
}

/* Before any task is applied. */
static void compare_old_orders(uint32_t district_key) {
  const struct district_entry* before = &check.expected.districts[district_key];
  for (uint32_t id = 1; id < before->next_order; id++) {
    const struct order_entry *was = &before->orders[id], *is = found_order(district_key, id);
    CHECK(is && is->date == was->date && is->customer == was->customer &&
              is->lines_digest == was->lines_digest &&
              (!was->carrier ||
               (is->carrier == was->carrier && is->delivery_date == was->delivery_date)),
          ORDER " should be as it was", id, IDS(district_key));
  }
}

static uint64_t compare_district(uint32_t district_key) {
  const struct district_entry *is = &check.found.districts[district_key],
                              *want = &check.expected.districts[district_key];
  CHECK(is->ytd == want->ytd && is->history_digest == want->history_digest,
        "the total of " DISTRICT " should be %" PRId64 ", with a row of history for each payment",
        IDS(district_key), want->ytd);
  CHECK(is->next_order == want->next_order && is->oldest_waiting == want->oldest_waiting,
        "the waiting orders of " DISTRICT " should be from %" PRIu32 " to before %" PRIu32,
        IDS(district_key), want->oldest_waiting, want->next_order);
  uint64_t digest = is->history_digest + is->next_order;
  for (uint32_t id = 0; id < scale.customers; id++) {
    const size_t at = district_key * scale.customers + id;
    const struct customer_entry *found = &check.found.customers[at],
                                *expected = &check.expected.customers[at];
    CHECK(!memcmp(&found->account, &expected->account, sizeof found->account),
          "the account of " CUSTOMER " should be %" PRId64 ", after %" PRIu32 " payments", id,
          IDS(district_key), expected->account.balance, expected->account.payments);
    CHECK(check.paid[at] ? check.noted[at] : found->data_digest == expected->data_digest,
          "the data of " CUSTOMER " should be %s", id, IDS(district_key),
          check.paid[at] ? "led by a payment" : "as it was");
    digest = digest_words(digest, &found->account, sizeof found->account);
  }
  return digest;
}

void compare_and_report(struct snapshot before, const struct task* tasks, uint64_t count) {
  static void (*const apply[KINDS])(const struct task*) = {
      apply_new_order, apply_payment, apply_order_status, apply_delivery, apply_stock_level};
  check.expected = before;
  check.found = audit();
  check.serial = options.threads == 1;
  check.paid = volatile_array(district_count() * scale.customers, sizeof *check.paid);
  check.noted = volatile_array(district_count() * scale.customers, sizeof *check.noted);
  check.counted = volatile_array(scale.items, sizeof *check.counted);
  uint64_t digest = check.found.fixed_digest;
  CHECK(digest == before.fixed_digest, "the columns that nothing writes should be as they were");
  for (uint32_t district_key = 0; district_key < district_count(); district_key++)
    compare_old_orders(district_key);
  for (uint64_t i = 0; i < count; i++) apply[tasks[i].kind](&tasks[i]);
  for (uint32_t district_key = 0; district_key < district_count(); district_key++)
    digest = scramble(digest + compare_district(district_key));
  for (uint64_t at = 0; at < scale.warehouses * scale.items; at++) {
    const struct stock_counts *is = &check.found.stock[at], *want = &check.expected.stock[at];
    CHECK(!memcmp(is, want, sizeof *is),
          "the stock of item %" PRIu64 " in warehouse %" PRIu64 " should be %" PRIu32
          ", after %" PRIu32 " orders",
          at % scale.items, at / scale.items, want->quantity, want->orders);
    digest = digest_words(digest, is, sizeof *is);
  }
  report(check.found.rows, digest);
}
