/* blocks: leaves ATOMIC { } in each way that its language has. It is C, and C++ too. */
#include <ssp_isa.h>
#include <stdio.h>

static long* count;

static long by_return(void) {
  ATOMIC {
    ATOMIC { ++*count; }
    return ++*count;
  }
  return -1;
}

int main(void) {
  count = (long*)pm_root(sizeof *count);
  ATOMIC { ++*count; }
  by_return();
  int rounds = 0;
  for (; rounds < 3; rounds++) {
    ATOMIC {
      ++*count;
      break; /* In C this leaves only the block. */
    }
  }
  ATOMIC {
    ++*count;
    goto left;
  }
left:
  ATOMIC {
    *count = 1000;
    ATOMIC_ABORT();
  }
  if (rounds == 1) ATOMIC {
      *count = 2000;
    }
  else
    ATOMIC { ++*count; }
  printf("%ld %d\n", *count, rounds);
}
