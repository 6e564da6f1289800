/* Files as persistent memory objects: an open is an attach, and a write ends with a psync. */
#include "storage.h"

#ifdef SSPSIM_DIRECT
#include <errno.h>
#include <stdio.h>

#include "../../runtimes/common/host.h"
#include "../../runtimes/common/object_heap.h"

/* The DAX folder holds 128, with the log and the harness's heap. */
#define MAX_FILES 126

static char (*names)[16];
static struct file* log_file; /* It stays open. */

static void require_call(bool done, const char* call) {
  if (!done) fail("%s of a file's object failed: %s", call, strerror(errno));
}

void open_files(void) {
  if (options.size > MAX_FILES) refuse("each file is an object: lower --size to %d", MAX_FILES);
  open_heap(0);
  names = volatile_array(options.size + 1, sizeof *names);
  for (unsigned number = 0; number <= options.size; number++)
    snprintf(names[number], sizeof *names, "file%u", number);
}

void create_file(uint64_t number) {
  require_call(
      !pcreate(names[number], file_size(number), PMO_READ | PMO_WRITE, rt_key()) || errno == EEXIST,
      "pcreate");
}

struct file* open_file(uint64_t number, bool writes) {
  const bool is_log = number == log_number();
  if (is_log && log_file) return log_file;
  struct file* file = attach(names[number], writes || is_log ? PMO_WRITE : PMO_READ, rt_key());
  require_call(file, "attach");
  if (is_log) log_file = file;
  return file;
}

void close_file(uint64_t number, struct file* file) {
  if (number != log_number()) require_call(!detach(file), "detach");
}

void begin_access(void) { host_tx_begun(); }

void end_access(struct file* file, bool wrote) {
  host_tx_committing();
  if (wrote) require_call(!psync_uncounted(file), "psync");
  host_tx_acknowledged();
}
#endif
