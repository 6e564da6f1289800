/* interruptions CASE: signals and pinned threads that meet sections and parked loops. */
#define _GNU_SOURCE
#include <immintrin.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <ssp_isa.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>

static long* counts;
static volatile long ticks;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile int holding;

static void tick(int number) {
  (void)number;
  ticks++;
}

static void tick_in_a_section(int number) {
  ATOMIC { counts[512]++; }
  tick(number);
}

static void arm(int timer, long first, long then) {
  setitimer(timer, &(struct itimerval){{0, then}, {0, first}}, NULL);
}

/* The signal comes at each moment around that at which the loop would be parked. */
static void wait_for_ticks(int timer, int number) {
  signal(number, tick);
  for (int round = 0; round < 400; round++) {
    arm(timer, 1, 0);
    for (int delay = 0; delay < 10 * round; delay++) __asm__ volatile("");
    while (ticks == round) _mm_pause();
  }
  printf("%ld\n", ticks);
}

/* An abort must not take a handler's section with it. */
static void abort_among_ticks(void) {
  signal(SIGALRM, tick_in_a_section);
  arm(ITIMER_REAL, 7, 7);
  for (int round = 0; round < 2000; round++) {
    ATOMIC {
      counts[0]++;
      if (round % 2) ATOMIC_ABORT();
    }
  }
  arm(ITIMER_REAL, 0, 0);
  printf("%ld %ld %ld\n", counts[0], counts[512], ticks);
}

static void* hold_the_lock(void* unused) {
  pthread_mutex_lock(&lock);
  holding = 1;
  sched_yield();
  pthread_mutex_unlock(&lock);
  return unused;
}

static void share_one_core(void) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(0, &cores);
  sched_setaffinity(0, sizeof cores, &cores);
  pthread_t holder;
  pthread_create(&holder, NULL, hold_the_lock, NULL);
  while (!holding) sched_yield();
  ATOMIC { pthread_mutex_lock(&lock); }
}

int main(int argc, char** argv) {
  const char* name = argc > 1 ? argv[1] : "";
  counts = pm_root(8192);
  if (strcmp(name, "real") == 0) wait_for_ticks(ITIMER_REAL, SIGALRM);
  if (strcmp(name, "cpu") == 0) wait_for_ticks(ITIMER_PROF, SIGPROF);
  if (strcmp(name, "abort") == 0) abort_among_ticks();
  if (strcmp(name, "pinned") == 0) share_one_core();
  return 0;
}
