#include <runtime.h>
#include <stdio.h>

static long add(long* account, long amount) {
  long balance;
  rt_read(&balance, account, sizeof balance);
  balance += amount;
  rt_write(account, &balance, sizeof balance);
  return balance;
}

int main(void) {
  rt_open();
  long* account = rt_root(8192);
  long from = 0, to = 0;
  for (int i = 0; i < 100; i++) {
    rt_begin();
    from = add(&account[0], -1);
    to = add(&account[512], 1);
    rt_commit();
  }
  rt_close();
  printf("%ld moved, %ld lost\n", to, from + to);
  return from + to != 0;
}
