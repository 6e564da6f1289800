/* Draws rank r of n with a chance exactly in proportion to 1 / (r + 1)^exponent, by Hormann and
 * Derflinger's rejection-inversion. It needs no table, and no sum over the ranks. */
#ifndef WORKLOADS_ZIPF_H
#define WORKLOADS_ZIPF_H

#include <math.h>

#include "random.h"

struct zipf {
  uint32_t ranks;
  double exponent;  /* At least 0 and below 1. */
  double low, high; /* The range of areas that a draw picks from. */
};

/* The area under x^-exponent, up to x. */
static inline double zipf_area(const struct zipf* zipf, double x) {
  return pow(x, 1 - zipf->exponent) / (1 - zipf->exponent);
}

static inline struct zipf zipf_of(uint32_t ranks, double exponent) {
  struct zipf zipf = {.ranks = ranks, .exponent = exponent};
  zipf.low = zipf_area(&zipf, 1.5) - 1;
  zipf.high = zipf_area(&zipf, ranks + 0.5);
  return zipf;
}

/* The curve is convex, so the strip around k has an area of at least k^-exponent. Only that much
 * of it is accepted. */
static inline uint32_t draw_rank(const struct zipf* zipf, struct random* random) {
  const double rise = 1 - zipf->exponent;
  for (;;) {
    const double uniform = (double)(scramble(random->counter++) >> 11) * 0x1p-53;
    const double area = zipf->low + uniform * (zipf->high - zipf->low);
    const double x = pow(area * rise, 1 / rise);
    const uint32_t k = (uint32_t)(x + 0.5);
    if (k < 1 || k > zipf->ranks) continue;
    /* The part that is refused lies at the strip's left edge, and is under a tenth of it. */
    if (x > k - 0.4 || area >= zipf_area(zipf, k + 0.5) - pow(k, -zipf->exponent)) return k - 1;
  }
}

#endif
