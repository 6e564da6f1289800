/* Appends to a persistent journal, with a mistake that docs/guides/crash-testing.md finds. */
#include <ssp_isa.h>
#include <stdio.h>

struct journal {
  long count;
  _Alignas(64) long entries[1000];
};

static void append(struct journal* journal, long entry) {
  journal->entries[journal->count] = entry;
#ifdef FIXED
  pm_persist(&journal->entries[journal->count], sizeof entry);
#endif
  journal->count++;
  pm_persist(&journal->count, sizeof journal->count);
}

int main(void) {
  struct journal* journal = pm_root(sizeof *journal);
  for (long i = 0; i < journal->count; i++) {
    if (journal->entries[i] != i + 1) {
      printf("entry %ld is lost\n", i);
      return 1;
    }
  }
  for (int i = 0; i < 20 && journal->count < 1000; i++) append(journal, journal->count + 1);
}
