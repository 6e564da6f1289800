#include "inputs.h"

uint64_t by_name_percent = 60;

static const unsigned mix_percent[MIXES][KINDS] = {{45, 43, 4, 4, 4}, {0, 25, 50, 25, 0}};

/* NURand(a, x, x + count - 1) - x, where the specification has `full` values. For fewer, a + 1
 * shrinks with them, to the nearest power of two, so that the skew keeps its shape. */
static uint32_t nurand(struct random* random, uint32_t a, uint32_t c, uint32_t x, uint32_t count,
                       uint32_t full) {
  const uint64_t span = (a + 1ULL) * count;
  while (a && 3ULL * (a + 1) * full > 4 * span) a /= 2;
  const uint32_t low = between(random, 0, a);
  return ((low | between(random, x, x + count - 1)) + (c & a)) % count;
}

static uint32_t draw_item(struct random* random) {
  return nurand(random, 8191, C_ITEM, 1, (uint32_t)scale.items, FULL_ITEMS);
}

static uint16_t draw_customer(struct random* random) {
  return (uint16_t)nurand(random, 1023, C_CUSTOMER, 1, (uint32_t)scale.customers, FULL_CUSTOMERS);
}

uint16_t draw_name(struct random* random, uint32_t c) {
  return (uint16_t)nurand(random, 255, c, 0, name_count(), FULL_NAMES);
}

/* Another warehouse, if there is one. */
static uint16_t draw_remote(struct random* random, uint32_t home) {
  const uint32_t count = (uint32_t)scale.warehouses;
  return (uint16_t)(count == 1 ? home : (home + between(random, 1, count - 1)) % count);
}

uint16_t draw_home(struct random* random, uint32_t thread, uint32_t threads) {
  const uint32_t count = (uint32_t)scale.warehouses;
  if (threads >= count) return (uint16_t)(thread % count);
  const uint32_t homes = (count - thread + threads - 1) / threads;
  return (uint16_t)(thread + threads * random_below(random, homes));
}

static void draw_order(struct random* random, struct task* task) {
  task->customer = draw_customer(random);
  task->line_count = (uint8_t)between(random, MIN_LINES, MAX_LINES);
  for (struct order_item* line = task->lines; line < task->lines + task->line_count; line++) {
    line->item = draw_item(random);
    line->supplier = chance(random, 1) ? draw_remote(random, task->warehouse) : task->warehouse;
    line->quantity = (uint16_t)between(random, 1, 10);
  }
  if (chance(random, 1)) task->lines[task->line_count - 1].item = (uint32_t)scale.items;
}

void draw_task(struct random* random, enum mix mix, uint16_t home, struct task* task) {
  task->kind = 0;
  for (uint32_t roll = random_below(random, 100); roll >= mix_percent[mix][task->kind];)
    roll -= mix_percent[mix][task->kind++];
  task->warehouse = task->customer_warehouse = home;
  task->district = task->customer_district = (uint8_t)random_below(random, DISTRICTS);
  if (task->kind == NEW_ORDER) draw_order(random, task);
  if (task->kind == DELIVERY) task->carrier = (uint8_t)between(random, 1, 10);
  if (task->kind == STOCK_LEVEL) task->threshold = (uint8_t)between(random, 10, 20);
  if (task->kind == PAYMENT || task->kind == ORDER_STATUS) {
    task->by_name = chance(random, (uint32_t)by_name_percent);
    task->customer = task->by_name ? draw_name(random, C_NAME_RUNNING) : draw_customer(random);
  }
  if (task->kind != PAYMENT) return;
  task->amount = between(random, 100, 500000);
  if (chance(random, 15)) {
    task->customer_warehouse = draw_remote(random, home);
    task->customer_district = (uint8_t)random_below(random, DISTRICTS);
  }
}
