/* reader [FILE]: commits as many sections as the number in FILE, or else on stdin. */
#include "alloc_require.h"

int main(int argc, char** argv) {
  FILE* file = argc > 1 ? fopen(argv[1], "r") : stdin;
  char line[32] = "";
  if (file && !fgets(line, sizeof line, file)) line[0] = 0;
  long* root = pm_root(8192);
  for (long count = strtol(line, NULL, 10); count > 0; count--) {
    ATOMIC_BEGIN();
    ATOMIC_STORE(&root[0], count);
    ATOMIC_STORE(&root[512], count);
    ATOMIC_END();
  }
  return file == NULL;
}
