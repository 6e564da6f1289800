/* failing NAME: goes wrong in the function of that name. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <ssp_isa.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "alloc_require.h"

/* The empty statement keeps the last call from becoming a jump out of the function. */
#define CASE(name, ...)                              \
  static __attribute__((noinline)) void name(void) { \
    __VA_ARGS__;                                     \
    __asm__ __volatile__("");                        \
  }

static volatile long zero, one = 1;
static volatile long* heap;
static atomic_int arrived;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void* call(void* function) {
  ((void (*)(void))function)();
  return NULL;
}

static pthread_t start(void (*function)(void)) {
  pthread_t thread;
  REQUIRE(pthread_create(&thread, NULL, call, (void*)function) == 0);
  return thread;
}

static volatile char* page(int protection) {
  return mmap(NULL, 8192, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void cross(int mine, int theirs) {
  ATOMIC_BEGIN();
  heap[mine] = 1;
  for (arrived++; arrived < 2;) continue;
  heap[theirs] = 1;
  ATOMIC_END();
}

CASE(null_read, zero = *(volatile long*)(zero + 0x18))
CASE(wild_write, *(volatile long*)(zero + 0x123456789) = 1)
CASE(read_only, page(PROT_READ)[5] = 1)
CASE(unmapped, volatile char* at = page(PROT_WRITE); *at = 1; munmap((void*)at, 4096); *at = 2)
CASE(straddling, volatile char* at = page(PROT_WRITE); munmap((char*)at + 4096, 4096);
     __asm__ __volatile__("movq $1, 4092(%0)" : : "r"(at) : "memory"))
CASE(past_the_heap, *(volatile char*)(SSP_HEAP_BASE + atol(getenv(SSP_ENV_HEAP_BYTES))) = 1)
CASE(wild_flush, pm_persist((void*)(zero + 0x5000), 1))
CASE(wild_jump, ((void (*)(void))(zero + 0x7008))())
CASE(data_as_code, volatile char* at = page(PROT_WRITE); *at = (char)0xc3; ((void (*)(void))at)())
CASE(past_the_file, zero = *(volatile char*)mmap(NULL, 1, PROT_READ, MAP_SHARED,
                                                 open("/pmem/empty", O_RDWR | O_CREAT, 0600), 0))
CASE(misaligned, __asm__ __volatile__("movaps 8(%0), %%xmm0" : : "r"(heap) : "xmm0"))
CASE(recursion, volatile char frame[8192]; frame[0] = 1; if (one) recursion(); frame[1] = frame[0])
CASE(in_a_thread, pthread_join(start(null_read), NULL))
CASE(aborts, abort())
CASE(divides, zero = (one + 1) / zero)
CASE(forks, if (fork() < 0) abort())
CASE(alarmed, ualarm(10, 0); while (!zero) continue)
CASE(own_pipe, int ends[2]; zero = pipe(ends); zero = read(ends[0], ends, 1))
CASE(avx512, __asm__ __volatile__("vaddps %zmm0, %zmm1, %zmm2"))
CASE(undefined, __asm__ __volatile__("nop; ud2"))
CASE(privileged, __asm__ __volatile__("mov %%cr0, %%rax" : : : "rax"))
CASE(breakpoint, __asm__ __volatile__("int3"))
CASE(relocks, pthread_mutex_lock(&mutex); pthread_mutex_lock(&mutex))
CASE(joins_a_waiter, pthread_join(start(relocks), NULL))
CASE(spins, while (!zero) continue)
CASE(spin_lock, for (arrived = 1; atomic_exchange(&arrived, 1);) __builtin_ia32_pause())
CASE(all_spin, for (int i = 0; i < 5; i++) start(spin_lock); spins())
CASE(yields, start(relocks); while (!zero) sched_yield())
CASE(counts, for (;;) if (++one == 0) break)
CASE(backwards, cross(8, 0))
CASE(line_cycle, start(backwards); cross(0, 8))
CASE(takes_line, while (!arrived) continue; heap[0] = 2)
CASE(joins_in_section, const pthread_t other = start(takes_line); ATOMIC_BEGIN(); heap[0] = 1;
     arrived = 1; pthread_join(other, NULL))
CASE(left_open, ATOMIC_BEGIN(); heap[0] = 1)
CASE(thread_left_open, pthread_join(start(left_open), NULL))
CASE(stray_end, ssp_ring(SSP_BELL_END, 0))
CASE(unopened_end, ATOMIC_END())
CASE(unopened_abort, ATOMIC_ABORT())
CASE(stray_doorbell, *((volatile char*)SSP_DOORBELL_BASE + 1000) = 1)
CASE(bypass, ask_for_reruns(); ATOMIC_BEGIN(); for (long i = 0; i < 100; i++) heap[i * 512] = 1;
     ATOMIC_END())
CASE(exits, exit(3))

#define NAMED(function) {#function, function}
static const struct {
  const char* name;
  void (*run)(void);
} cases[] = {NAMED(null_read),      NAMED(wild_write),
             NAMED(read_only),      NAMED(unmapped),
             NAMED(straddling),     NAMED(past_the_heap),
             NAMED(wild_flush),     NAMED(wild_jump),
             NAMED(data_as_code),   NAMED(past_the_file),
             NAMED(misaligned),     NAMED(recursion),
             NAMED(in_a_thread),    NAMED(aborts),
             NAMED(divides),        NAMED(alarmed),
             NAMED(own_pipe),       NAMED(forks),
             NAMED(avx512),         NAMED(undefined),
             NAMED(privileged),     NAMED(breakpoint),
             NAMED(relocks),        NAMED(joins_a_waiter),
             NAMED(spins),          NAMED(all_spin),
             NAMED(yields),         NAMED(counts),
             NAMED(line_cycle),     NAMED(joins_in_section),
             NAMED(left_open),      NAMED(thread_left_open),
             NAMED(stray_end),      NAMED(unopened_end),
             NAMED(unopened_abort), NAMED(stray_doorbell),
             NAMED(bypass),         NAMED(exits)};

int main(int argc, char** argv) {
  REQUIRE(argc == 2);
  heap = pm_root(1 << 20);
  printf("the heap is at %p\n", (void*)heap);
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    if (strcmp(argv[1], cases[i].name) == 0) cases[i].run();
  return 0;
}
