/* Pages that write only their last line pass their shadows on to pages that write most of the
 * others, and so move there. Those must not then read the earlier page's last line. */
#include <ssp_isa.h>

enum { PAGES = 160, LINE_WORDS = 8, PAGE_WORDS = 512, LAST = PAGE_WORDS - LINE_WORDS, MOST = 33 };

int main(void) {
  volatile long (*pages)[PAGE_WORDS] = pm_root(PAGES * sizeof *pages);
  for (int page = 0; page < PAGES; page++) {
    ATOMIC_BEGIN();
    if (page < PAGES / 2) {
      ATOMIC_STORE(&pages[page][LAST], 1);
    } else {
      for (int i = 0; i < MOST * LINE_WORDS; i += LINE_WORDS) ATOMIC_STORE(&pages[page][i], 2);
    }
    ATOMIC_END();
  }
  for (int page = 0; page < PAGES; page++) {
    if (pages[page][LAST] != (page < PAGES / 2)) return 1;
  }
  return 0;
}
