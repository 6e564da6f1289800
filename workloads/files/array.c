/* Files as equal slots of one array in the heap. The log is the last, and longer. */
#include "storage.h"

#ifndef SSPSIM_DIRECT
static char* files;

void open_files(void) { files = open_heap(options.size * slot_bytes() + max_file_bytes()); }

void create_file(uint64_t number) { (void)number; }

struct file* open_file(uint64_t number, bool writes) {
  return (void)writes, (struct file*)(files + number * slot_bytes());
}

void close_file(uint64_t number, struct file* file) { (void)number, (void)file; }
#endif
