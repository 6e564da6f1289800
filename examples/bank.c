#include <ssp_isa.h>
#include <stdio.h>

int main(void) {
  long* account = pm_root(8192);
  for (int i = 0; i < 1000; i++) {
    ATOMIC_BEGIN();
    ATOMIC_STORE(&account[0], account[0] - 1);
    ATOMIC_STORE(&account[512], account[512] + 1);
    ATOMIC_END();
  }
  printf("%ld moved, %ld lost\n", account[512], account[0] + account[512]);
  return account[0] + account[512] != 0;
}
