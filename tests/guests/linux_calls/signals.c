#include "calls.h"
/* After calls.h, which chooses the C library's dialect. */
#include <fenv.h>
#include <linux/futex.h>
#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>
#include <sys/wait.h>

static volatile long taken, order, value, by, code, rounding;
static int ends[2];

static void note(int signal, siginfo_t* info, void* context) {
  (void)context;
  taken++, order = order % 1000000 * 100 + signal, value = info->si_value.sival_int;
  code = info->si_code, by = gettid(), rounding = fegetround();
}

static void handle(int signal, int flags) {
  sigaction(signal, &(struct sigaction){.sa_sigaction = note, .sa_flags = SA_SIGINFO | flags},
            NULL);
}

static sigset_t set_of(int first, int second) {
  sigset_t set;
  sigemptyset(&set);
  if (first) sigaddset(&set, first);
  if (second) sigaddset(&set, second);
  return set;
}

static void block_only(int first, int second) {
  const sigset_t set = set_of(first, second);
  pthread_sigmask(SIG_SETMASK, &set, NULL);
}

static void* read_one(void* unused) {
  (void)unused;
  block_only(0, 0);
  char byte;
  return (void*)(read(ends[0], &byte, 1) == 1 ? 0L : errno);
}

/* Until the reader has ended, or has been interrupted for long enough. */
static long interrupt_reader(int flags) {
  handle(SIGUSR1, flags);
  const pthread_t reader = start(read_one, 0);
  void* result;
  for (int i = 0; i < 20 || !flags; i++) {
    kill(getpid(), SIGUSR1);
    usleep(500);
    if (pthread_tryjoin_np(reader, &result) == 0) return (long)result;
  }
  return write(ends[1], "a", 1) - 1 + finish(reader);
}

void signals(void) {
  const sigset_t none = set_of(0, 0), second = set_of(SIGUSR2, 0);
  sigset_t set;
  siginfo_t info;
  SHOW(sigaction(SIGKILL, &(struct sigaction){.sa_handler = SIG_IGN}, NULL));
  SHOW(kill(getpid(), 65));
  SHOW(kill(getpid(), 0) + raise(SIGWINCH));
  SHOW(tgkill(getpid(), 1 << 30, 0));
  handle(SIGUSR1, 0), handle(SIGUSR2, 0), handle(SIGRTMIN, 0), handle(SIGPIPE, SA_RESETHAND);
  fesetround(FE_UPWARD);
  SHOW(raise(SIGUSR1) ? 0 : code * 10000 + rounding);
  SHOW(fegetround());
  block_only(SIGUSR2, SIGRTMIN);
  for (int i = 0; i < 2; i++)
    kill(getpid(), SIGUSR2), sigqueue(getpid(), SIGRTMIN, (union sigval){i + 7});
  SHOW(sigpending(&set) ? 0 : sigismember(&set, SIGUSR2) + taken * 10);
  block_only(0, 0);
  printf("%ld %ld %ld\n", taken, order, value);
  SHOW(pipe(ends) + close(ends[0]) ? 0 : write(ends[1], "a", 1));
  SHOW(order % 100 + (signal(SIGPIPE, SIG_DFL) == SIG_DFL));

  block_only(SIGUSR1, SIGUSR2);
  SHOW(sigtimedwait(&second, &info, &(struct timespec){0, MS}));
  SHOW(kill(getpid(), SIGUSR2) ? 0 : sigwaitinfo(&second, &info));
  SHOW(info.si_pid == getpid() && info.si_code == SI_USER);
  SHOW(raise(SIGUSR1) ? 0 : sigsuspend(&none));
  SHOW(raise(SIGUSR1) ? 0 : ppoll(NULL, 0, NULL, &none));
  SHOW(pthread_sigmask(SIG_BLOCK, NULL, &set) ? 0 : sigismember(&set, SIGUSR1) + taken * 10);
  raise(SIGUSR2), signal(SIGUSR2, SIG_IGN);
  SHOW(sigpending(&set) ? 0 : sigismember(&set, SIGUSR2));
  SHOW(pipe(ends) ? 0 : interrupt_reader(0));
  SHOW(by != gettid());
  SHOW(interrupt_reader(SA_RESTART));
  const pthread_t cancelled = start(read_one, 0);
  SHOW(usleep(1000) + pthread_cancel(cancelled) ? 0 : finish(cancelled) == (long)PTHREAD_CANCELED);
}

static void tick_in(int which, long microseconds) {
  setitimer(which, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL);
}

/* Returns whether it took the signal itself. */
static void* spin_until_profiled(void* unused) {
  (void)unused;
  for (const long before = taken; taken == before || order % 100 != SIGPROF;) continue;
  return (void*)(long)(by == gettid());
}

void timers(void) {
  struct timespec left = {0};
  struct itimerval interval;
  struct itimerspec setting;
  sem_t never;
  handle(SIGALRM, SA_RESTART), handle(SIGPROF, 0);
  SHOW(alarm(100));
  SHOW(getitimer(ITIMER_REAL, &interval) ? 0 : interval.it_value.tv_sec > 90);
  SHOW(alarm(0) > 90);
  SHOW(setitimer(7, &interval, NULL));
  tick_in(ITIMER_REAL, 2000);
  SHOW(pause());
  SHOW(nanosleep(&(struct timespec){100, 0}, &left));
  SHOW(left.tv_sec > 90 && left.tv_sec < 100);
  SHOW(poll(NULL, 0, -1));
  SHOW(sem_init(&never, 0, 0) ? 0 : sem_timedwait(&never, &(struct timespec){time(NULL) + 100, 0}));
  tick_in(ITIMER_REAL, 100);
  /* Handlers come between any two instructions, and must leave no trace. */
  double sum = 0;
  long rounds = 0;
  for (const long enough = taken + 5; taken < enough; rounds++) sum += 0.5;
  tick_in(ITIMER_REAL, 0);
  SHOW(sum * 2 == (double)rounds);
  tick_in(ITIMER_PROF, 300);
  SHOW(finish(start(spin_until_profiled, 0)));
  tick_in(ITIMER_PROF, 0);

  timer_t timer;
  siginfo_t info;
  const sigset_t awaited = set_of(SIGRTMIN, 0);
  block_only(SIGRTMIN, 0);
  struct sigevent event = {.sigev_value = {42}, .sigev_signo = SIGRTMIN};
  SHOW(timer_create(99, &event, &timer));
  SHOW(timer_create(CLOCK_MONOTONIC, &event, &timer));
  SHOW(timer_settime(timer, 0, &(struct itimerspec){{0, MS}, {0, MS}}, NULL));
  SHOW(usleep(6000) ? 0 : sigwaitinfo(&awaited, &info) - SIGRTMIN);
  SHOW(info.si_code * 100 + info.si_value.sival_int);
  SHOW(info.si_overrun >= 3 && timer_getoverrun(timer) >= 3);
  SHOW(timer_gettime(timer, &setting) ? 0 : setting.it_interval.tv_nsec);
  SHOW(timer_delete(timer));
  SHOW(timer_delete(timer));

  SHOW(clock_gettime(99, &left));
  SHOW(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){0, 1}, NULL));
  const long before = nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
  SHOW(usleep(100000) ? 0 : nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - before < 50 * MS);
  struct rusage usage;
  SHOW(getrusage(RUSAGE_SELF, &usage) ? 0 : usage.ru_utime.tv_usec + usage.ru_stime.tv_usec > 0);
  SHOW(usage.ru_maxrss > 0 && times(&(struct tms){0}) != -1);
}

static pthread_mutex_t mutex;
static uint32_t words[2];

static void* own_time(void* unused) {
  (void)unused;
  while (nanoseconds(CLOCK_THREAD_CPUTIME_ID) < MS / 4) continue;
  return (void*)(long)sched_getcpu();
}

static void* die_holding(void* unused) { return pthread_mutex_lock(&mutex), unused; }

static long futex(int word, int operation, long first, long second, uint32_t last) {
  return syscall(SYS_futex, words + word, operation | FUTEX_PRIVATE_FLAG, first, second, words + 1,
                 last);
}

static void* wait_for_bit(void* unused) {
  (void)unused;
  return (void*)futex(0, FUTEX_WAIT_BITSET, 0, 0, 2);
}

void threads(void) {
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  int last = CPU_SETSIZE - 1;
  while (!CPU_ISSET(last, &cores)) last--;
  CPU_ZERO(&cores);
  SHOW(sched_setaffinity(0, sizeof cores, &cores));
  CPU_SET(last, &cores);
  SHOW(sched_setaffinity(1 << 30, sizeof cores, &cores));
  SHOW(sched_setaffinity(0, sizeof cores, &cores) ? 0 : sched_getcpu() == last);
  SHOW(sched_getaffinity(0, sizeof cores, &cores) ? 0 : CPU_COUNT(&cores));
  const long before = nanoseconds(CLOCK_PROCESS_CPUTIME_ID), began = nanoseconds(CLOCK_MONOTONIC);
  const pthread_t one = start(own_time, 0), two = start(own_time, 0);
  SHOW(finish(one) == last && finish(two) == last);
  SHOW(nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - before >= MS / 2);
  SHOW(nanoseconds(CLOCK_MONOTONIC) - began >= MS / 2);

  pthread_mutexattr_t robust;
  pthread_mutexattr_init(&robust);
  pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&mutex, &robust);
  SHOW(finish(start(die_holding, 0)) ? 0 : pthread_mutex_lock(&mutex));

  const pthread_t waiter = start(wait_for_bit, 0);
  SHOW(futex(0, FUTEX_CMP_REQUEUE, 0, 1, 5));
  while (futex(0, FUTEX_CMP_REQUEUE, 0, 1, 0) == 0) usleep(100);
  SHOW(futex(0, FUTEX_WAKE, 1, 0, 0));
  SHOW(futex(1, FUTEX_WAKE_BITSET, 1, 0, 1));
  SHOW(futex(0, FUTEX_WAKE_OP, 1, 1, FUTEX_OP(FUTEX_OP_ADD, 6, FUTEX_OP_CMP_EQ, 0)));
  SHOW(finish(waiter) + words[1]);
}

void process(void) {
  char name[32] = "";
  struct rlimit limit = {2, 1};
  SHOW(prctl(PR_GET_NAME, name));
  puts(name);
  SHOW(prctl(PR_SET_NAME, "a name that is too long") + prctl(PR_GET_NAME, name));
  puts(name);
  SHOW(prctl(-5));
  SHOW(setgid(getgid()) + setuid(getuid()));
  SHOW(wait(NULL));
  SHOW(getpgid(0) == getpgrp() && getpid() == gettid());
  SHOW(setrlimit(RLIMIT_CORE, &limit));
  SHOW(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) + getrlimit(RLIMIT_CORE, &limit));
  SHOW(limit.rlim_max);
  SHOW(getrlimit(99, &limit));
  SHOW(getrandom(name, 5, 0));
  SHOW(getrandom(name, 5, 64));
  SHOW(syscall(SYS_uname, NOWHERE));
  SHOW(syscall(100000));
}
