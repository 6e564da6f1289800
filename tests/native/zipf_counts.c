/* zipf_counts RANKS EXPONENT DRAWS: prints how often each rank is drawn. */
#include <stdio.h>
#include <stdlib.h>

#include "../../workloads/common/zipf.h"

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const struct zipf zipf = zipf_of((uint32_t)atol(argv[1]), atof(argv[2]));
  struct random random = random_stream(1, 0);
  long* counts = calloc(zipf.ranks, sizeof *counts);
  for (long left = atol(argv[3]); left--;) counts[draw_rank(&zipf, &random)]++;
  for (uint32_t rank = 0; rank < zipf.ranks; rank++) printf("%ld\n", counts[rank]);
  free(counts);
  return 0;
}
