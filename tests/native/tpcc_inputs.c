/* Prints tpcc's tasks, one a line: tpcc_inputs MIX WAREHOUSES THREAD THREADS COUNT, at full scale.
 */
#include <stdio.h>
#include <stdlib.h>

#include "../../workloads/tpcc/inputs.h"

struct scale scale = {.items = FULL_ITEMS, .customers = FULL_CUSTOMERS};

int main(int argc, char** argv) {
  if (argc != 6) return 2;
  uint32_t numbers[6];
  for (int i = 1; i < argc; i++) numbers[i] = (uint32_t)strtoul(argv[i], NULL, 10);
  scale.warehouses = numbers[2];
  struct random random = random_stream(1, 0);
  for (uint32_t i = 0; i < numbers[5]; i++) {
    struct task task = {0};
    draw_task(&random, (enum mix)numbers[1], draw_home(&random, numbers[3], numbers[4]), &task);
    printf("%u %u %u %u %u", task.kind, task.warehouse, task.customer_warehouse, task.by_name,
           task.customer);
    for (unsigned line = 0; line < task.line_count; line++)
      printf(" %u %u", task.lines[line].item, task.lines[line].supplier);
    putchar('\n');
  }
  return 0;
}
