/* The hash table of table.h, as it lies in the heap. */
#ifndef WORKLOADS_YCSB_LAYOUT_H
#define WORKLOADS_YCSB_LAYOUT_H

#include "../common/access.h"

struct record {
  uint64_t key;
  struct record* next;
  uint64_t words[];
};

static struct root {
  _Alignas(LINE) uint64_t count;
  _Alignas(LINE) struct record* buckets[];
}* root;

#endif
