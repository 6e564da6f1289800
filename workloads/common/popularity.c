#include "popularity.h"

#include "harness.h"

static uint64_t zipf, hot_keys = 15, hot_share = 80, scattered, skew;

void accept_popularity_flags(void) {
  accept_flag((struct flag){"keys", &zipf, .words = {"rand", "zipf"}});
  accept_flag((struct flag){"hot-keys", &hot_keys, .least = 1, .most = 100});
  accept_flag((struct flag){"hot-share", &hot_share, .most = 100});
  accept_flag((struct flag){"hot-layout", &scattered, .words = {"contiguous", "scattered"}});
  accept_flag((struct flag){"skew", &skew, .least = 1, .most = 99});
}

static uint64_t common_divisor(uint64_t a, uint64_t b) { return b ? common_divisor(b, a % b) : a; }

/* Steps of the golden ratio spread evenly, and a stride coprime to the count visits every key. */
uint64_t scattering_stride(uint64_t keys) {
  uint64_t stride = keys * 0x9e3779b9 >> 32;
  while (common_divisor(stride, keys) != 1) stride++;
  return stride;
}

struct popularity popularity_of(uint32_t keys) {
  if (skew && !zipf) refuse("--skew needs --keys zipf");
  const uint32_t hot = zipf ? (uint32_t)((keys * hot_keys + 99) / 100) : keys;
  return (struct popularity){keys, hot, scattered ? scattering_stride(keys) : 1,
                             skew ? zipf_of(keys, (double)skew / 100) : (struct zipf){0}};
}

uint32_t draw_key(const struct popularity* popularity, struct random* random) {
  const uint32_t keys = popularity->keys, hot = popularity->hot;
  if (popularity->law.ranks)
    return (uint32_t)(draw_rank(&popularity->law, random) * popularity->stride % keys);
  if (hot == keys) return random_below(random, keys);
  const uint32_t rank = random_below(random, 100) < hot_share
                            ? random_below(random, hot)
                            : hot + random_below(random, keys - hot);
  return (uint32_t)(rank * popularity->stride % keys);
}
