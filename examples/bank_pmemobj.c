#include <libpmemobj.h>
#include <ssp_isa.h>
#include <stdio.h>

int main(void) {
  SETUP_BEGIN(); /* Optional: a new pool is made without timing, and no cut falls there. */
  PMEMobjpool* pool = pmemobj_open("/pmem/bank", "bank");
  if (!pool) pool = pmemobj_create("/pmem/bank", "bank", PMEMOBJ_MIN_POOL, 0600);
  if (!pool) {
    fprintf(stderr, "%s\n", pmemobj_errormsg());
    return 1;
  }
  long* account = pmemobj_direct(pmemobj_root(pool, 8192));
  SETUP_END();
  for (int i = 0; i < 100; i++) {
    TX_BEGIN(pool) {
      pmemobj_tx_add_range_direct(&account[0], sizeof *account);
      pmemobj_tx_add_range_direct(&account[512], sizeof *account);
      account[0]--;
      account[512]++;
    }
    TX_END
  }
  const long lost = account[0] + account[512];
  printf("%ld moved, %ld lost\n", account[512], lost);
  pmemobj_close(pool);
  return lost != 0;
}
