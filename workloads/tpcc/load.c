#include "load.h"

#include <stdlib.h>

#include "inputs.h"
#include "tables.h"

#define FIRST_DATE 1
#define FIRST_PAYMENT 1000
#define TEXT_STARTS 4096
#define SECTION_BYTES 4096 /* About what a section of the loading writes. */

static struct {
  uint64_t seed, step, steps_done;
  /* Every string is a random stretch of one of these, which is quicker than drawing each letter. */
  char letters[TEXT_STARTS + 500], digits[TEXT_STARTS + 16];
  /* Of the district that is being loaded. */
  struct full_name names[FULL_CUSTOMERS];
  uint16_t index[FULL_NAMES + FULL_CUSTOMERS + INDEX_LINE], buyers[FULL_CUSTOMERS];
} loader;

static struct random row_stream(enum stream stream, uint64_t owner, uint64_t id) {
  return random_stream(loader.seed, (uint64_t)stream << 56 | owner << 32 | id);
}

static void draw_texts(void) {
  static const char alphabet[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  struct random random = row_stream(TEXTS, 0, 0);
  for (size_t i = 0; i < sizeof loader.letters; i++) {
    const uint32_t roll = random_below(&random, 10 * (sizeof alphabet - 1));
    loader.letters[i] = alphabet[roll / 10];
    if (i < sizeof loader.digits) loader.digits[i] = alphabet[roll % 10];
  }
}

/* Returns its length. The column must be zero. */
static uint32_t draw_text(struct random* random, char* column, uint32_t least, uint32_t most) {
  const uint32_t roll = random_below(random, (most - least + 1) * TEXT_STARTS);
  const uint32_t length = least + roll / TEXT_STARTS;
  memcpy(column, loader.letters + roll % TEXT_STARTS, length);
  return length;
}

static void draw_digits(struct random* random, char* column, uint32_t length) {
  memcpy(column, loader.digits + random_below(random, TEXT_STARTS), length);
}

static void draw_description(struct random* random, char* column) {
  static const char mark[8] = {'O', 'R', 'I', 'G', 'I', 'N', 'A', 'L'};
  const uint32_t length = draw_text(random, column, 26, 50);
  if (chance(random, 10)) memcpy(column + between(random, 0, length - 8), mark, sizeof mark);
}

static void draw_address(struct random* random, struct address* address) {
  draw_text(random, address->streets[0], 10, 20);
  draw_text(random, address->streets[1], 10, 20);
  draw_text(random, address->city, 10, 20);
  draw_text(random, address->state, 2, 2);
  draw_digits(random, address->zip, 4);
  memset(address->zip + 4, '1', 5);
}

static struct site draw_site(struct random random, uint32_t warehouse, uint32_t district) {
  struct site site = {.warehouse = (uint16_t)warehouse, .district = (uint16_t)district};
  site.tax = (uint16_t)between(&random, 0, 2000);
  draw_text(&random, site.name, 6, 10);
  draw_address(&random, &site.address);
  return site;
}

void spell_name(char* column, uint32_t number) {
  static const char* const syllables[] = {"BAR", "OUGHT", "ABLE",  "PRI",   "PRES",
                                          "ESE", "ANTI",  "CALLY", "ATION", "EING"};
  for (uint32_t unit = 100; unit; unit /= 10)
    for (const char* letter = syllables[number / unit % 10]; *letter; letter++) *column++ = *letter;
}

static void load_item(uint32_t owner, uint32_t id) {
  struct random random = row_stream(ITEMS, owner, id);
  struct item row = {.id = id, .image = between(&random, 1, 10000)};
  row.price = between(&random, 100, 10000);
  draw_text(&random, row.name, 14, 24);
  draw_description(&random, row.data);
  WRITE(tables.items[id], row);
}

static void load_warehouse(uint32_t owner, uint32_t id) {
  WRITE(tables.warehouses[id].site, draw_site(row_stream(WAREHOUSES, owner, id), id, 0));
  WRITE(tables.warehouses[id].ytd, (int64_t)scale.customers * DISTRICTS * FIRST_PAYMENT);
}

static void load_stock(uint32_t warehouse, uint32_t item) {
  struct random random = row_stream(STOCK, warehouse, item);
  struct stock row = {.warehouse = warehouse, .item = item};
  row.counts.quantity = between(&random, 10, 100);
  draw_text(&random, (char*)row.district_info, sizeof row.district_info, sizeof row.district_info);
  draw_description(&random, row.data);
  WRITE_BYTES(stock_at(warehouse, item), &row, sizeof row);
}

static void load_district(uint32_t warehouse, uint32_t id) {
  struct district* district = &tables.districts[district_key_of(warehouse, id)];
  WRITE(district->site, draw_site(row_stream(DISTRICT_ROWS, warehouse, id), warehouse, id));
  WRITE(district->ytd, (int64_t)scale.customers * FIRST_PAYMENT);
  WRITE(district->next_order, 1);
}

static void load_customer(uint32_t district_key, uint32_t id) {
  struct random random = row_stream(CUSTOMERS, district_key, id);
  struct customer row = {.account = {-FIRST_PAYMENT, FIRST_PAYMENT, .payments = 1},
                         .warehouse = (uint16_t)(district_key / DISTRICTS),
                         .district = district_key % DISTRICTS,
                         .id = (uint16_t)id,
                         .since = FIRST_DATE,
                         .credit_limit = 5000000,
                         .person = {.middle = {'O', 'E'}, .credit = {'G', 'C'}}};
  memcpy(row.person.first, loader.names[id].first, sizeof row.person.first);
  spell_name(row.person.last, loader.names[id].last);
  if (chance(&random, 10)) row.person.credit[0] = 'B';
  row.person.discount = (uint16_t)between(&random, 0, 5000);
  draw_address(&random, &row.person.address);
  draw_digits(&random, row.person.phone, sizeof row.person.phone);
  draw_text(&random, row.data, 300, 500);
  WRITE_BYTES(customer_at(district_key, id), &row, sizeof row);

  struct history history = {.date = FIRST_DATE, .amount = FIRST_PAYMENT, .customer = row.id};
  history.warehouse = history.customer_warehouse = row.warehouse;
  history.district = history.customer_district = row.district;
  draw_text(&random, history.data, 12, 24);
  add_history(history);
}

static void load_index_line(uint32_t district_key, uint32_t line) {
  WRITE_BYTES(name_index(district_key) + line * INDEX_LINE, loader.index + line * INDEX_LINE, LINE);
}

static void load_order(uint32_t district_key, uint32_t number) {
  struct random random = row_stream(ORDERS, district_key, number);
  struct order row = {.entry_date = FIRST_DATE,
                      .warehouse = (uint16_t)(district_key / DISTRICTS),
                      .district = district_key % DISTRICTS,
                      .customer = loader.buyers[number],
                      .line_count = (uint16_t)between(&random, MIN_LINES, MAX_LINES),
                      .all_local = 1};
  if (number < initially_delivered()) row.carrier = (uint16_t)between(&random, 1, 10);
  struct order* order = add_order(&row);
  struct order_line lines[MAX_LINES];
  for (unsigned i = 0; i < row.line_count; i++) {
    lines[i] = line_for(&row, i);
    lines[i].item = random_below(&random, (uint32_t)scale.items);
    lines[i].supplier = row.warehouse;
    lines[i].quantity = 5;
    if (row.carrier)
      lines[i].delivery_date = FIRST_DATE;
    else
      lines[i].amount = between(&random, 1, 999999);
    draw_text(&random, lines[i].district_info, 24, 24);
  }
  WRITE_BYTES(lines_of(order), lines, row.line_count * sizeof *lines);
}

int compare_names(const void* left, const void* right) {
  const struct full_name *a = left, *b = right;
  if (a->last != b->last) return a->last - b->last;
  const int order = memcmp(a->first, b->first, sizeof a->first);
  return order ? order : a->customer - b->customer;
}

/* Names a district's customers, indexes them, and gives each one of its orders. */
static void plan_district(uint32_t district_key) {
  static struct full_name sorted[FULL_CUSTOMERS];
  const uint32_t count = (uint32_t)scale.customers;
  struct random names = row_stream(NAMES, district_key, 0),
                shuffle = row_stream(SHUFFLE, district_key, 0);
  for (uint32_t id = 0; id < count; id++) {
    struct full_name name = {.customer = (uint16_t)id};
    name.last = id < name_count() ? (uint16_t)id : draw_name(&names, C_NAME_LOADING);
    draw_text(&names, name.first, 8, 16);
    sorted[id] = loader.names[id] = name;
    const uint32_t at = random_below(&shuffle, id + 1);
    loader.buyers[id] = loader.buyers[at];
    loader.buyers[at] = (uint16_t)id;
  }
  qsort(sorted, count, sizeof *sorted, compare_names);
  for (uint32_t rank = 0; rank < count; rank++) {
    loader.index[sorted[rank].last + 1] = (uint16_t)(rank + 1);
    loader.index[name_count() + 1 + rank] = sorted[rank].customer;
  }
}

typedef void row_loader(uint32_t owner, uint32_t id);

static void load_section(row_loader* load_row, uint32_t owner, uint64_t first, uint64_t end) {
  TX_BEGIN();
  for (uint64_t id = first; id < end; id++) load_row(owner, (uint32_t)id);
  WRITE(tables.header->steps, loader.step);
  TX_END();
}

static void load_rows(row_loader* load_row, uint32_t owner, uint64_t count, size_t row_bytes) {
  const uint64_t batch = SECTION_BYTES / row_bytes;
  for (uint64_t first = 0; first < count; first += batch)
    if (++loader.step > loader.steps_done)
      load_section(load_row, owner, first, first + batch < count ? first + batch : count);
}

static void begin_loading(void) {
  const struct header fresh = {.version = LAYOUT_VERSION, .seed = options.seed};
  if (!READ(tables.header->version)) WRITE_ALONE(*tables.header, fresh);
  loader.seed = READ(tables.header->seed);
  loader.steps_done = READ(tables.header->steps);
  draw_texts();
}

void load_tables(void) {
  begin_loading();
  load_rows(load_item, 0, scale.items, sizeof(struct item));
  load_rows(load_warehouse, 0, scale.warehouses, sizeof(struct warehouse));
  for (uint32_t warehouse = 0; warehouse < scale.warehouses; warehouse++) {
    load_rows(load_stock, warehouse, scale.items, sizeof(struct stock));
    load_rows(load_district, warehouse, DISTRICTS, sizeof(struct district));
  }
  for (uint32_t district_key = 0; district_key < district_count(); district_key++) {
    plan_district(district_key);
    load_rows(load_customer, district_key, scale.customers, sizeof(struct customer));
    load_rows(load_index_line, district_key, index_lines(), LINE);
    load_rows(load_order, district_key, scale.customers, MAX_LINES * sizeof(struct order_line));
  }
  mark_heap_built();
}
