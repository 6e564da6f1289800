/* Cases for persistent memory objects. The first argument names one; each prints ok. */
#include <fcntl.h>
#include <pmo.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <ssp_isa.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime_require.h"

#define PAGE 4096L
#define BOTH (PMO_READ | PMO_WRITE)
#define KEY "key"
#define FAILS(call, error) REQUIRE((long)(call) <= 0 && errno == (error) && !(errno = 0))

static long first, second; /* The other arguments. */

static char* open_object(const char* name, long pages) {
  REQUIRE(!pcreate(name, pages * PAGE, BOTH, KEY) || errno == EEXIST);
  char* object = attach(name, BOTH, KEY);
  REQUIRE(object);
  return object;
}

static void refusals(void) {
  char longest[300] = {0};
  memset(longest, 'n', 256);
  FAILS(attach("a", PMO_READ, KEY), ENOENT);
  FAILS(pcreate("", 1, BOTH, KEY), EINVAL);
  FAILS(pcreate("a/b", 1, BOTH, KEY), EINVAL);
  FAILS(pcreate(longest, 1, BOTH, KEY), ENAMETOOLONG);
  FAILS(pcreate("a", 1, BOTH, longest), EINVAL);
  FAILS(pcreate("a", 1, BOTH, ""), EINVAL);
  FAILS(pcreate("a", 1, BOTH, NULL), EFAULT);
  FAILS(pcreate("a", 0, BOTH, KEY), EINVAL);
  FAILS(pcreate("a", 1, 4, KEY), EINVAL);
  FAILS(pcreate("a", -1, BOTH, KEY), EFBIG);
  FAILS(pcreate("a", 30L << 30, BOTH, KEY), ENOSPC);
  REQUIRE(!pcreate("a", 1, BOTH, KEY));
  FAILS(pcreate("a", 1, BOTH, KEY), EEXIST);
  FAILS(attach("a", PMO_READ, "yek"), EKEYREJECTED);
  FAILS(pchmod("a", PMO_READ, "yek"), EKEYREJECTED);
  FAILS(pdestroy("a", "yek"), EKEYREJECTED);

  char* object = attach("a", PMO_WRITE, KEY);
  REQUIRE(psize(object) == PAGE);
  FAILS(attach("a", PMO_READ, KEY), EBUSY);
  FAILS(pdestroy("a", KEY), EBUSY);
  FAILS(psync(object + 1), EINVAL);
  FAILS(munmap(object, PAGE), EINVAL);
  REQUIRE(!detach(object));
  FAILS(detach(object), EINVAL);

  REQUIRE(!pchmod("a", PMO_READ, KEY));
  FAILS(attach("a", PMO_WRITE, KEY), EACCES);
  REQUIRE(attach("a", PMO_READ, KEY) == object && attach("a", PMO_READ, KEY) == object);
  FAILS(attach("a", PMO_READ, "yek"), EKEYREJECTED);
  REQUIRE(!detach(object) && !object[0] && !psync(object) && !detach(object));
  REQUIRE(!pdestroy("a", KEY));
  FAILS(attach("a", PMO_READ, KEY), ENOENT);
}

static void semantics(void) {
  char* object = open_object("a", 8);
  const long word = 0x0102030405060708;
  memcpy(object + PAGE - 3, &word, sizeof word);
  /* The carry must survive the fault of the instruction that uses it. */
  __asm__ __volatile__("stc; adcb $1, %0" : "+m"(object[2 * PAGE]) : : "cc");
  REQUIRE(read(open("/dev/urandom", O_RDONLY), object + 4 * PAGE - 8, 16) == 16);
  char random[16];
  memcpy(random, object + 4 * PAGE - 8, sizeof random);
  strcpy(object + 6 * PAGE, "ok\n");
  REQUIRE(!psync(object));
  object[2 * PAGE] = object[7 * PAGE] = 9;
  REQUIRE(!detach(object) && attach("a", PMO_READ, KEY) == object);
  REQUIRE(!memcmp(object + PAGE - 3, &word, sizeof word));
  REQUIRE(!memcmp(object + 4 * PAGE - 8, random, sizeof random));
  REQUIRE(object[2 * PAGE] == 2 && object[7 * PAGE] == 0);
  REQUIRE(write(1, object + 6 * PAGE, 3) == 3);

  REQUIRE(!detach(object) && !pdestroy("a", KEY));
  REQUIRE(open_object("a", 8)[2 * PAGE] == 0);
  exit(0);
}

static void misuse(void) {
  REQUIRE(!pcreate("a", 1, BOTH, KEY));
  volatile char* object = attach("a", PMO_READ, KEY);
  REQUIRE(*object == 0);
  if (first) detach((char*)object);
  *object = 1;
}

/* Gives `first` pages a text, in `second` psyncs. */
static void fill(void) {
  char* object = open_object("a", first);
  for (long round = 0; round < second; round++) {
    for (long page = 0; page < first; page++)
      sprintf(object + page * PAGE + 100, "secret %ld of page %ld", round, page);
    if (round == second - 1) ROI_BEGIN();
    REQUIRE(!psync(object));
  }
  ROI_END();
}

/* Measures a change to `first` pages that are at rest, up to the next attach. */
static void session(void) {
  char* object = open_object("a", first);
  for (int round = 0; round < 2; round++) {
    for (long page = 0; page < first; page++) object[page * PAGE] = 1;
    REQUIRE(!psync(object) && !detach(object) && attach("a", PMO_WRITE, KEY));
    if (round == 0) ROI_BEGIN();
  }
  ROI_END();
}

static sigjmp_buf escape;
static void on_fault(int signal) { siglongjmp(escape, signal); }

static void show(void) {
  static volatile long page;
  const char* object = attach("a", PMO_READ, KEY);
  if (!object) printf("%s\n", strerror(errno)), exit(0);
  if (first) signal(SIGSEGV, on_fault);
  for (page = 0; page < psize(object) / PAGE; page++) {
    if (sigsetjmp(escape, 1))
      puts("SIGSEGV");
    else
      printf("%.40s\n", object + page * PAGE + 100);
  }
}

/* Reads every `first`th of 64 pages, and waits `second` microseconds after each. */
static void stream(void) {
  const volatile char* object = open_object("a", 64);
  for (long page = 0; page < 64; page += first) {
    REQUIRE(object[page * PAGE] == 0);
    if (second) usleep(second);
  }
}

static long* counters;
static atomic_bool stop;

static void* count(void* own) {
  volatile long* pair = counters + (long)own * 2 * PAGE / 8;
  while (!stop) {
    pair[0]++;
    pair[PAGE / 8]++;
    for (int i = 0; i < 40; i++) __builtin_ia32_pause();
  }
  return NULL;
}

/* psync takes one instant, though other threads write all the while and even during the exit. */
static void writers(void) {
  counters = (long*)open_object("a", 4);
  for (long own = 0; own < 2; own++)
    REQUIRE((unsigned long)(counters[own * PAGE / 4] - counters[(2 * own + 1) * PAGE / 8]) <= 1);
  pthread_t thread;
  for (long own = 0; own < 2; own++) REQUIRE(!pthread_create(&thread, NULL, count, (void*)own));
  for (int round = 0; round < 3; round++) {
    usleep(10);
    REQUIRE(!psync(counters));
  }
}

static void* visit(void* number) {
  for (long turn = 0; turn < 6; turn++) {
    const char name[] = {(char)('a' + ((long)number + turn) % 2), 0};
    long* object;
    while (!(object = attach(name, PMO_WRITE, KEY))) {
      REQUIRE(errno == EBUSY);
      usleep(5);
    }
    REQUIRE(object[0] == object[2 * PAGE / 8]);
    object[0] = ++object[2 * PAGE / 8];
    REQUIRE(!psync(object) && !detach(object));
  }
  return NULL;
}

static void crowd(void) {
  pthread_t threads[3];
  long before = 0;
  for (const char* name = "a\0b\0"; *name; name += 2) {
    long* object = (long*)open_object(name, 6);
    before += *object;
    REQUIRE(!detach(object));
  }
  for (long i = 0; i < 3; i++) REQUIRE(!pthread_create(&threads[i], NULL, visit, (void*)i));
  for (long i = 0; i < 3; i++) pthread_join(threads[i], NULL);
  REQUIRE(*(long*)open_object("a", 6) + *(long*)open_object("b", 6) == before + 18);
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } cases[] = {{"refusals", refusals}, {"semantics", semantics}, {"misuse", misuse},
               {"fill", fill},         {"show", show},           {"stream", stream},
               {"writers", writers},   {"crowd", crowd},         {"session", session}};
  first = argc > 2 ? atol(argv[2]) : 0;
  second = argc > 3 ? atol(argv[3]) : 0;
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    if (!strcmp(argv[1], cases[i].name)) return cases[i].run(), puts("ok"), 0;
  return 2;
}
