/* What the cache should hold, down to the order of its LRU lists. It lies in DRAM. */
#ifndef WORKLOADS_KVCACHE_MODEL_H
#define WORKLOADS_KVCACHE_MODEL_H

#include "request.h"

/* Entry i is key i. After the keys come the heads of the circular LRU lists. */
struct entry {
  uint32_t newer, older;
  uint32_t flags, value_bytes; /* An absent key has no bytes. */
};

struct class_model {
  uint32_t slabs, items;
};

struct model {
  struct entry* entries;
  struct class_model (*classes)[MAX_CLASSES];
};

static inline uint32_t list_head(unsigned shard, unsigned class_index) {
  return (uint32_t)options.size + shard * MAX_CLASSES + class_index;
}

/* Makes an absent key the newest of its class. */
void model_add(struct model* model, unsigned shard, uint32_t id, uint32_t flags,
               unsigned value_bytes);
/* Repeats a request, and checks a GET's answer. */
void model_serve(struct model* model, const struct request* request);

#endif
