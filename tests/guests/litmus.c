/* Litmus tests of x86's persistency. Each stores to x and then to y, and its weak outcome is y
 * without x. A restart that finds one prints the test's name and fails. The tests take turns, and
 * each is made durable before the next, so one search tries them all. */
#include <immintrin.h>
#include <pthread.h>
#include <signal.h>
#include <ssp_isa.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

typedef volatile long long word;

static _Alignas(64) atomic_int turn;
static _Alignas(64) atomic_int counter;
static word *shared_x, *shared_y;

static void* at(word* place) { return (void*)place; }
static void stream(word* place) { _mm_stream_si64(at(place), 1); }
static void ignore(int signal) { (void)signal; }

/* These take no locked instruction, which would be a fence. */
static void pass_turn(int to) { atomic_store_explicit(&turn, to, memory_order_release); }
static void await_turn(int own) {
  while (atomic_load_explicit(&turn, memory_order_acquire) != own) _mm_pause();
}

static void* second_thread(void* flushes) {
  await_turn(1);
  if (flushes) _mm_clwb(at(shared_x));
  _mm_sfence();
  *shared_y = 1;
  _mm_clflush(at(shared_y));
  pass_turn(0);
  return NULL;
}

#define WITH_SECOND_THREAD(flushes, first)                     \
  do {                                                         \
    pthread_t thread;                                          \
    shared_x = x, shared_y = y;                                \
    pthread_create(&thread, NULL, second_thread, at(flushes)); \
    first;                                                     \
    pass_turn(1);                                              \
    await_turn(0);                                             \
    pthread_join(thread, NULL);                                \
  } while (0)

enum { SAME_LINE = 1, APART = 8 };

/* z is in a third line, and is written too. */
#define TESTS(TEST)                                                                        \
  TEST(nothing, APART, *x = 1; *y = 1)                                                     \
  TEST(fence_alone, APART, *x = 1; _mm_mfence(); *y = 1)                                   \
  TEST(middle_value, APART, *x = 2; *x = -1; *x = 1; *y = 1)                               \
  TEST(clflush, APART, *x = 1; _mm_clflush(at(x)); *y = 1)                                 \
  TEST(clflush_of_neighbour, APART, *x = 1; _mm_clflush(at(x + 7)); *y = 1)                \
  TEST(clflush_of_other, APART, *x = 1; *z = 1; _mm_clflush(at(z)); *y = 1)                \
  TEST(clwb_alone, APART, *x = 1; _mm_clwb(at(x)); *y = 1)                                 \
  TEST(clflushopt_alone, APART, *x = 1; _mm_clflushopt(at(x)); *y = 1)                     \
  TEST(clwb_sfence, APART, *x = 1; _mm_clwb(at(x)); _mm_sfence(); *y = 1)                  \
  TEST(clwb_mfence, APART, *x = 1; _mm_clwb(at(x)); _mm_mfence(); *y = 1)                  \
  TEST(clwb_lock, APART, *x = 1; _mm_clwb(at(x)); atomic_fetch_add(&counter, 1); *y = 1)   \
  TEST(clflushopt_sfence, APART, *x = 1; _mm_clflushopt(at(x)); _mm_sfence(); *y = 1)      \
  TEST(clwb_lfence, APART, *x = 1; _mm_clwb(at(x)); _mm_lfence(); *y = 1)                  \
  TEST(clwb_too_soon, APART, _mm_clwb(at(x)); *x = 1; _mm_sfence(); *y = 1)                \
  TEST(clwb_clflush, APART, *x = 1; _mm_clwb(at(x)); _mm_clflush(at(x)); *y = 1)           \
  TEST(clwb_clflush_of_other, APART, *x = 1; _mm_clwb(at(x)); _mm_clflush(at(z)); *y = 1)  \
  TEST(clwb_system_call, APART, *x = 1; _mm_clwb(at(x)); getppid(); *y = 1)                \
  TEST(clwb_sleep, APART, *x = 1; _mm_clwb(at(x)); usleep(1); *y = 1)                      \
  TEST(clwb_signal, APART, *x = 1; _mm_clwb(at(x)); kill(getpid(), SIGUSR1); *y = 1)       \
  TEST(clwb_sleep_sfence, APART, *x = 1; _mm_clwb(at(x)); usleep(1); _mm_sfence(); *y = 1) \
  TEST(same_line, SAME_LINE, *x = 1; *y = 1)                                               \
  TEST(one_instruction, SAME_LINE, *(volatile __m128i*)at(x) = _mm_set1_epi64x(1))         \
  TEST(stream_alone, APART, stream(x); *y = 1)                                             \
  TEST(stream_sfence, APART, stream(x); _mm_sfence(); *y = 1)                              \
  TEST(streams_in_one_line, SAME_LINE, stream(x); stream(y))                               \
  TEST(section, APART, ATOMIC_BEGIN(); *y = 1; *x = 1; ATOMIC_END())                       \
  TEST(transaction, APART, while (_xbegin() != _XBEGIN_STARTED); *y = 1; *x = 1; _xend())  \
  TEST(fence_of_other_thread, APART, WITH_SECOND_THREAD(NULL, *x = 1; _mm_clwb(at(x))))    \
  TEST(flush_of_other_thread, APART, WITH_SECOND_THREAD(x, *x = 1))

#define DEFINE(name, distance, ...)                                              \
  static __attribute__((noinline)) void name##_test(word* x, word* y, word* z) { \
    (void)y, (void)z;                                                            \
    __VA_ARGS__;                                                                 \
  }
TESTS(DEFINE)

#define LIST(name, distance, ...) {#name, distance, name##_test},
static const struct test {
  const char* name;
  int distance;
  void (*run)(word* x, word* y, word* z);
} tests[] = {TESTS(LIST)};

static int is_weak(const struct test* test, word* x, word* y) {
  if (test->run == middle_value_test) return *y == 1 && *x == -1;
  return test->run == one_instruction_test ? *x != *y : *y == 1 && *x == 0;
}

int main(void) {
  enum { COUNT = sizeof tests / sizeof *tests, WORDS = 3 * APART };
  word* root = pm_root(sizeof(word) * WORDS * (COUNT + 1));
  const int restarted = *root != 0;
  *root = 1;
  pm_persist(at(root), sizeof *root);
  signal(SIGUSR1, ignore);
  for (long i = 0; i < COUNT; i++) {
    word *x = root + WORDS * (i + 1), *y = x + tests[i].distance, *z = x + WORDS - APART;
    if (restarted) {
      if (is_weak(&tests[i], x, y)) return puts(tests[i].name), 1;
      continue;
    }
    tests[i].run(x, y, z);
    pm_persist(at(x), sizeof(word) * WORDS);
  }
  return 0;
}
