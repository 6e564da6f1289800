/* linux_calls PART FOLDER: makes system calls whose answers are the same on any Linux, for any
 * user. */
#include "calls.h"

#define NAMED(function) {#function, function}
static const struct {
  const char* name;
  void (*run)(void);
} parts[] = {NAMED(files),   NAMED(random_files), NAMED(folders), NAMED(locks),   NAMED(mappings),
             NAMED(devices), NAMED(memory),       NAMED(pipes),   NAMED(polling), NAMED(signals),
             NAMED(timers),  NAMED(threads),      NAMED(process)};

int main(int argc, char** argv) {
  if (argc != 3 || chdir(argv[2]) != 0) return 1;
  umask(022);
  for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
    if (strcmp(argv[1], parts[i].name) == 0) parts[i].run();
  return 0;
}
