/* An assert that exits 1 on every host: gem5 reports abort() as success. */
#ifndef ALLOC_REQUIRE_H
#define ALLOC_REQUIRE_H

#include <ssp_isa.h>
#include <stdio.h>
#include <stdlib.h>

/* Has later sections that overflow run again, as under any handler of a program's own. */
static inline void ask_for_reruns(void) {
  static struct ssp_fallback_handler copy;
  copy = ssp_undo_log;
  ssp_set_fallback_handler(&copy);
}

#define REQUIRE(condition)                                        \
  do {                                                            \
    if (!(condition)) {                                           \
      fprintf(stderr, "line %d: not %s\n", __LINE__, #condition); \
      exit(1);                                                    \
    }                                                             \
  } while (0)

#endif
