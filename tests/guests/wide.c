/* wide CASE: x86-64-v3 on the persistent heap. Build it with -march=native. */
#include <immintrin.h>
#include <signal.h>
#include <ssp_isa.h>
#include <stdio.h>
#include <string.h>

#define LINES 100L

__attribute__((target("avx2"))) static void spoil(int signal) {
  (void)signal;
  __asm__ __volatile__("vpcmpeqd %%ymm3, %%ymm3, %%ymm3" ::: "xmm3");
}

__attribute__((target("avx2,fma,bmi,bmi2"))) int main(int argc, char** argv) {
  const char* const name = argv[argc - 1];
  char* const heap = pm_root(64 * LINES + 64);
  const __m256i ones = _mm256_set1_epi8(1);
  signal(SIGTRAP, spoil);
  ROI_BEGIN();
  for (char* line = heap; line < heap + 64 * LINES; line += 64) {
    if (!strcmp(name, "plain")) _mm256_store_si256((__m256i*)line, ones);
    if (!strcmp(name, "stream")) _mm256_stream_si256((__m256i*)line, ones);
    if (!strcmp(name, "masked")) _mm_maskmoveu_si128(_mm_set1_epi8(4), _mm_set1_epi16(0x80), line);
    if (!strcmp(name, "section")) ATOMIC {
        _mm256_storeu_si256((__m256i*)(line + 47), ones);
      }
    if (!strcmp(name, "signal")) {
      __asm__ __volatile__("vmovdqa %1, %%ymm3; int3; vmovdqa %%ymm3, %0"
                           : "=m"(*(__m256i*)line)
                           : "x"(ones)
                           : "xmm3");
    }
  }
  _mm_sfence();
  ROI_END();
  long sum = 0;
  for (long i = 0; i < 64 * LINES + 64; i++) sum += heap[i];
  printf("%ld %d\n", sum, __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"));
}
