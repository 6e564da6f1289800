/* Which keys the transactions ask for: uniform, or mostly a few hot ones. */
#ifndef WORKLOADS_POPULARITY_H
#define WORKLOADS_POPULARITY_H

#include "zipf.h"

struct popularity {
  uint32_t keys, hot;
  uint64_t stride; /* From one key to the next, in order of popularity. */
  struct zipf law; /* Has no ranks unless it replaces the hot set. */
};

/* --keys, --hot-keys, --hot-share, --hot-layout and --skew. */
void accept_popularity_flags(void);
struct popularity popularity_of(uint32_t keys);
uint32_t draw_key(const struct popularity* popularity, struct random* random);
/* Rank times this, modulo the count of keys, spreads the hot ones over all. */
uint64_t scattering_stride(uint64_t keys);

#endif
