/* A persistent memory object, under gpmo or lpmo. Its argument is the key. */
#include <pmo.h>
#include <stdio.h>

struct diary {
  int count;
  char entries[100][64];
};

int main(int argc, char** argv) {
  const char* key = argc > 1 ? argv[1] : "open sesame";
  pcreate("diary", sizeof(struct diary), PMO_READ | PMO_WRITE, key); /* Unless it is there. */
  struct diary* diary = attach("diary", PMO_WRITE, key);
  if (!diary) return perror("diary"), 1;
  for (int i = 0; i < 10; i++) {
    sprintf(diary->entries[diary->count % 100], "top secret %d", diary->count);
    diary->count++;
    psync(diary);
  }
  printf("%d entries\n", diary->count);
  return detach(diary);
}
