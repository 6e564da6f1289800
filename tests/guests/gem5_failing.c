/* gem5_failing CASE: a way to fail that gem5 would, by itself, hide or report obscurely. */
#include <pthread.h>
#include <ssp_isa.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void* block(void* unused) {
  pthread_mutex_lock(&lock);
  return unused;
}

int main(int argc, char** argv) {
  const char* name = argc == 2 ? argv[1] : "";
  puts("started");
  fflush(stdout);
  if (strcmp(name, "abort") == 0) abort();
  if (strcmp(name, "status") == 0) return 7;
  if (strcmp(name, "x87_in_setup") == 0) SETUP_BEGIN();
  if (strncmp(name, "x87", 3) == 0)
    __asm__ __volatile__("fld1; fld1; fcomip; fstp %%st(0)" : : : "cc");
  if (strcmp(name, "avx") == 0) __asm__ __volatile__("vmovdqu (%%rsp), %%ymm0" : : : "xmm0");
  if (strcmp(name, "lzcnt") == 0) __asm__ __volatile__("lzcnt %%rsp, %%rax" : : : "rax", "cc");
  if (strcmp(name, "dax") == 0) return !fopen("/pmem/pool", "r");
  if (strcmp(name, "invalid") == 0) __builtin_trap();
  if (strcmp(name, "unmapped") == 0) *(volatile int*)(uintptr_t)argc = 1;
  if (strcmp(name, "end") == 0) ATOMIC_END();
  if (strcmp(name, "open") == 0) ssp_ring(SSP_BELL_BEGIN, 0);
  if (strcmp(name, "fork") == 0) return fork();
  for (volatile long count = 0; strcmp(name, "loop") == 0; count++) continue;
  if (strcmp(name, "spin") == 0) {
    static atomic_bool held = true;
    while (atomic_exchange(&held, true)) continue;
  }
  if (strcmp(name, "deadlock") == 0) {
    pthread_t thread;
    pthread_mutex_lock(&lock);
    if (pthread_create(&thread, NULL, block, NULL) == 0) pthread_join(thread, NULL);
  }
  return 0;
}
