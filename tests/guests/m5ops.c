/* m5ops STEP...: a step is one of gem5's operations, or a number of sections to commit. */
#include <ssp_isa.h>
#include <string.h>

#include "alloc_require.h"

/* The arguments are a delay, and then a period or a failure's code. */
#define M5OP(function, second)                              \
  __asm__ __volatile__(".byte 0x0f, 0x04; .word " #function \
                       :                                    \
                       : "D"(0L), "S"(second)               \
                       : "rax", "memory")

static void run(const char* step, volatile long* counter) {
  if (strcmp(step, "exit") == 0) M5OP(0x21, 0L);
  if (strcmp(step, "fail") == 0) M5OP(0x22, 9L);
  if (strcmp(step, "reset") == 0) M5OP(0x40, 0L);
  if (strcmp(step, "dump") == 0) M5OP(0x41, 0L);
  if (strcmp(step, "dump_reset") == 0) M5OP(0x42, 0L);
  if (strcmp(step, "checkpoint") == 0) M5OP(0x43, 0L);
  if (strcmp(step, "work_begin") == 0) M5OP(0x5a, 0L);
  if (strcmp(step, "work_end") == 0) M5OP(0x5b, 0L);
  if (strcmp(step, "begin") == 0) ATOMIC_BEGIN();
  if (strcmp(step, "roi_begin") == 0) ROI_BEGIN();
  if (strcmp(step, "roi_end") == 0) ROI_END();
  if (strcmp(step, "show") == 0) REQUIRE(printf("%ld\n", *counter) > 0);
  for (long left = atol(step); left > 0; left--) ATOMIC_STORE(counter, *counter + 1);
}

int main(int argc, char** argv) {
  SETUP_BEGIN();
  long* counter = pm_root(sizeof *counter);
  SETUP_END();
  for (int i = 1; i < argc; i++) run(argv[i], counter);
  return 0;
}
