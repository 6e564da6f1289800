/* script STEP...: does exactly what its arguments say, on a heap that nothing else has touched.
 * A step is a word, or a word and a heap line's number, as in `store:65`. A store writes the
 * step's own number, which `is:65=1` checks. */
#include <emmintrin.h>
#include <ssp_isa.h>
#include <stdbool.h>
#include <string.h>

#include "alloc_require.h"

enum { HEAP_BYTES = 1 << 24, LINE_WORDS = 8 };

static volatile uint64_t in_dram;

static bool is(const char* step, const char* word) {
  return strcspn(step, ":") == strlen(word) && strncmp(step, word, strlen(word)) == 0;
}

static void run(const char* step, volatile uint64_t* heap, uint64_t value) {
  const char* colon = strchr(step, ':');
  volatile uint64_t* word = heap + LINE_WORDS * (colon ? strtoul(colon + 1, NULL, 10) : 0);
  if (is(step, "begin"))
    ssp_ring(SSP_BELL_BEGIN, 0);
  else if (is(step, "end"))
    ssp_ring(SSP_BELL_END, 0);
  else if (is(step, "abort"))
    ssp_ring(SSP_BELL_ABORT, 0);
  else if (is(step, "measure"))
    ROI_BEGIN();
  else if (is(step, "store"))
    *word = value;
  else if (is(step, "stream"))
    _mm_stream_si64((long long*)word, (long long)value);
  else if (is(step, "load"))
    (void)*word;
  else if (is(step, "persist"))
    pm_persist((const void*)word, sizeof *word);
  else if (is(step, "is"))
    REQUIRE(*word == strtoul(strchr(step, '=') + 1, NULL, 10));
  else if (is(step, "flush"))
    __asm__ __volatile__("clwb %0" : "+m"(*word));
  else if (is(step, "fence"))
    _mm_sfence();
  else if (is(step, "exchange"))
    (void)__atomic_exchange_n(&in_dram, value, __ATOMIC_SEQ_CST);
  else
    REQUIRE(!"a known step");
}

int main(int argc, char** argv) {
  SETUP_BEGIN();
  uint64_t* heap = pm_root(HEAP_BYTES);
  SETUP_END();
  int i = 1;
  for (; i < argc && !is(argv[i], "stop"); i++) run(argv[i], heap, i);
  ROI_END();
  while (++i < argc) run(argv[i], heap, i);
  return 0;
}
