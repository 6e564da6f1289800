/* What the clients send. Keys and values follow from small numbers, so a check can remake them. */
#ifndef WORKLOADS_KVCACHE_REQUEST_H
#define WORKLOADS_KVCACHE_REQUEST_H

#include "cache.h"

#define MEAN_KEY_BYTES 24

struct request {
  uint32_t id, time;
  uint32_t flags, value_bytes; /* A SET's arguments, or a GET's answer. */
  bool is_set;
};

static inline unsigned key_words(uint32_t id) { return 2 + id % (MAX_KEY_WORDS - 1); }

struct key key_of(uint32_t id);

/* Fills whole words. No two words are alike, so a value that is torn or shifted shows. */
void make_value(uint64_t* value, uint32_t id, uint32_t flags, unsigned bytes);

#endif
