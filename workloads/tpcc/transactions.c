#include "transactions.h"

/* There is no terminal, so this stops the compiler from dropping the reads for its display. */
static void show(const void* value) { __asm__ volatile("" : : "r"(value) : "memory"); }

#define SHOW(column)                               \
  do {                                             \
    char shown_[sizeof(column)];                   \
    READ_BYTES(shown_, &(column), sizeof(column)); \
    show(shown_);                                  \
  } while (0)

static void take_stock(const struct task* task, const struct order_item* wanted,
                       struct order_line* line) {
  const struct item item = READ(tables.items[wanted->item]);
  struct stock* stock = stock_at(wanted->supplier, wanted->item);
  struct stock_counts counts = READ(stock->counts);
  if (counts.quantity < wanted->quantity + 10U) counts.quantity += 91;
  counts.quantity -= wanted->quantity;
  counts.ytd += wanted->quantity;
  counts.orders++;
  counts.remote_orders += wanted->supplier != task->warehouse;
  WRITE(stock->counts, counts);

  char data[sizeof stock->data];
  READ_BYTES(data, stock->data, sizeof data);
  show(strstr(item.data, "ORIGINAL") && strstr(data, "ORIGINAL") ? "B" : "G");
  READ_BYTES(line->district_info, stock->district_info[task->district], sizeof line->district_info);
  line->item = wanted->item;
  line->supplier = wanted->supplier;
  line->quantity = wanted->quantity;
  line->amount = wanted->quantity * item.price;
}

/* A runtime cannot roll back, so the items are looked up before anything is written. */
static void new_order(const struct task* task, union answer* answer) {
  const uint32_t taxes = READ(tables.warehouses[task->warehouse].site.tax) +
                         READ(tables.districts[home_district_key(task)].site.tax);
  const struct person* person = &customer_at(home_district_key(task), task->customer)->person;
  const uint32_t discount = READ(person->discount);
  SHOW(person->last);
  SHOW(person->credit);
  struct order row = {.entry_date = task->date,
                      .warehouse = task->warehouse,
                      .district = task->district,
                      .customer = task->customer,
                      .line_count = task->line_count,
                      .all_local = 1};
  for (const struct order_item* line = task->lines; line < task->lines + task->line_count; line++) {
    if (line->item >= scale.items || READ(tables.items[line->item].id) != line->item) return;
    if (line->supplier != task->warehouse) row.all_local = 0;
  }
  struct order* order = add_order(&row);
  uint64_t total = 0;
  for (unsigned i = 0; i < task->line_count; i++) {
    struct order_line line = line_for(&row, i);
    take_stock(task, &task->lines[i], &line);
    WRITE(lines_of(order)[i], line);
    total += line.amount;
  }
  total = total * (10000 - discount) * (10000 + taxes) / 100000000;
  show(&total);
  answer->order = row.id;
}

void write_note(char note[NOTE_BYTES], const struct task* task, uint32_t customer) {
  const uint32_t numbers[] = {customer,       task->customer_district, task->customer_warehouse,
                              task->district, task->warehouse,         task->amount};
  static const uint8_t widths[] = {5, 2, 5, 2, 5, 7};
  for (unsigned i = 0; i < sizeof widths; i++) {
    for (uint32_t rest = numbers[i], digit = widths[i]; digit--; rest /= 10)
      note[digit] = (char)('0' + rest % 10);
    note += widths[i];
    *note++ = ' ';
  }
}

static void payment(const struct task* task, union answer* answer) {
  struct warehouse* warehouse = &tables.warehouses[task->warehouse];
  struct district* district = &tables.districts[home_district_key(task)];
  const struct site sites[] = {READ(warehouse->site), READ(district->site)};
  show(sites);
  WRITE(warehouse->ytd, READ(warehouse->ytd) + task->amount);
  WRITE(district->ytd, READ(district->ytd) + task->amount);

  const uint32_t id = customer_id(task);
  struct customer* customer = customer_at(customer_district_key(task), id);
  const struct person person = READ(customer->person);
  show(&person);
  SHOW(customer->since);
  SHOW(customer->credit_limit);
  struct account account = READ(customer->account);
  account.balance -= task->amount;
  account.ytd_payment += task->amount;
  account.payments++;
  WRITE(customer->account, account);
  if (person.credit[0] == 'B') {
    char data[sizeof customer->data];
    write_note(data, task, id);
    READ_BYTES(data + NOTE_BYTES, customer->data, sizeof data - NOTE_BYTES);
    WRITE_BYTES(customer->data, data, sizeof data);
  }

  struct history history = {.date = task->date,
                            .amount = task->amount,
                            .warehouse = task->warehouse,
                            .district = task->district,
                            .customer_warehouse = task->customer_warehouse,
                            .customer_district = task->customer_district,
                            .customer = (uint16_t)id};
  memset(history.data, ' ', sizeof history.data);
  memcpy(history.data, sites[0].name, sizeof sites->name);
  memcpy(history.data + sizeof sites->name + 4, sites[1].name, sizeof sites->name);
  add_history(history);
  answer->customer = id;
  answer->balance = account.balance;
}

static void order_status(const struct task* task, union answer* answer) {
  answer->customer = customer_id(task);
  const struct customer* customer = customer_at(home_district_key(task), answer->customer);
  answer->balance = READ(customer->account.balance);
  SHOW(customer->person.first);
  SHOW(customer->person.middle);
  SHOW(customer->person.last);
  const struct order* order = READ(customer->latest_order);
  const struct order row = READ(*order);
  answer->order = row.id;
  answer->carrier = row.carrier;
  for (unsigned i = 0; i < row.line_count; i++) {
    const struct order_line line = READ(lines_of(order)[i]);
    answer->lines_digest = digest_line(answer->lines_digest, &line);
    answer->delivered_lines += line.delivery_date != 0;
  }
}

/* Returns the id of the district's oldest waiting order, or 0 if it has none. */
static uint32_t deliver_one(const struct task* task, uint32_t district_key) {
  struct district* district = &tables.districts[district_key];
  struct new_order* head = READ(district->queue_head);
  if (!head) return 0;
  const struct new_order waiting = READ(*head);
  WRITE(district->queue_head, waiting.next);
  if (!waiting.next) WRITE(district->queue_tail, NULL);
  tx_free(head);

  const struct order row = READ(*waiting.order);
  WRITE(waiting.order->carrier, task->carrier);
  struct customer* customer = customer_at(district_key, row.customer);
  struct account account = READ(customer->account);
  for (unsigned i = 0; i < row.line_count; i++) {
    struct order_line* line = &lines_of(waiting.order)[i];
    account.balance += READ(line->amount);
    WRITE(line->delivery_date, task->date);
  }
  account.deliveries++;
  WRITE(customer->account, account);
  return waiting.id;
}

static void delivery(const struct task* task, union answer* answer) {
  for (uint32_t district = 0; district < DISTRICTS; district++)
    answer->delivered[district] = deliver_one(task, district_key_of(task->warehouse, district));
}

static void stock_level(const struct task* task, union answer* answer) {
  const struct district* district = &tables.districts[home_district_key(task)];
  uint32_t low[RECENT_ORDERS * MAX_LINES], count = 0;
  answer->order = READ(district->next_order);
  const struct order* order = READ(district->latest_order);
  for (unsigned age = 0; order && age < RECENT_ORDERS; age++, order = READ(order->earlier)) {
    for (unsigned i = READ(order->line_count); i--;) {
      const uint32_t item = READ(lines_of(order)[i].item);
      if (READ(stock_at(task->warehouse, item)->counts.quantity) >= task->threshold) continue;
      uint32_t at = 0;
      while (at < count && low[at] != item) at++;
      if (at == count) low[count++] = item;
    }
  }
  answer->low_stock = count;
}

void perform(const struct task* task, union answer* answer) {
  static void (*const bodies[KINDS])(const struct task*, union answer*) = {
      new_order, payment, order_status, delivery, stock_level};
  TX_BEGIN();
  memset(answer, 0, sizeof *answer); /* A section may run again. */
  bodies[task->kind](task, answer);
  TX_END();
}
