/* Dependent reads of random lines of a large array, some of which are atomic updates instead.
 *
 *   lookups MIB OPERATIONS PERCENT LOADED LINES
 *
 * PERCENT of the operations are updates. Before them, LOADED sections each write LINES lines of a
 * random page. All that is measured, after a warm-up of reads. */
#include <ssp_isa.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { PAGE_LINES = 64, LINE_WORDS = 8, WARM_UP = 20000 };

static uint64_t *array, lines, state = 1;

static uint64_t draw(uint64_t bound) {
  state = state * 6364136223846793005ULL + 1442695040888963407ULL;
  return (state >> 24) % bound;
}

/* The second word of a line stays zero, so a read delays the next draw without changing it. */
static void look_up(void) { state += *(volatile uint64_t*)&array[draw(lines) * LINE_WORDS + 1]; }

static void update(uint64_t first, uint64_t count) {
  ATOMIC_BEGIN();
  for (uint64_t line = first; line < first + count; line++)
    ATOMIC_STORE(&array[line * LINE_WORDS], state);
  ATOMIC_END();
}

int main(int count, char** words) {
  uint64_t given[5] = {0};
  for (int i = 1; i < count && i <= 5; i++) given[i - 1] = strtoull(words[i], NULL, 10);
  const uint64_t operations = given[1], percent = given[2], loaded = given[3], written = given[4];
  SETUP_BEGIN();
  lines = (given[0] << 20) / 64;
  if (count != 6 || lines == 0 || written > PAGE_LINES || !(array = pm_root(lines * 64))) {
    fputs(
        "usage: lookups MIB OPERATIONS PERCENT LOADED LINES, with a heap of MIB and up to 64 "
        "LINES\n",
        stderr);
    return 2;
  }
  for (uint64_t line = 0; line < lines; line += PAGE_LINES)
    (void)*(volatile uint64_t*)&array[line * LINE_WORDS];
  SETUP_END();
  for (int i = 0; i < WARM_UP; i++) look_up();
  ROI_BEGIN();
  for (uint64_t i = 0; i < loaded; i++) update(draw(lines / PAGE_LINES) * PAGE_LINES, written);
  for (uint64_t i = 0; i < operations; i++) {
    if (draw(100) < percent) {
      update(draw(lines), 1);
    } else {
      look_up();
    }
  }
  ROI_END();
  return 0;
}
