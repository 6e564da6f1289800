/* superpages ROUNDS THREADS: each thread writes its pages of one superpage and then of another, and
 * reads both all the while. Most lines of a page are written, so that its shadow frame wins. */
#include <pthread.h>
#include <ssp_isa.h>

#include "alloc_require.h"

enum {
  PAGES = 6,
  PAGE_WORDS = 512,
  LINE_WORDS = 8,
  SUPERPAGE_WORDS = 512 * PAGE_WORDS,
  READS = 40
};

static uint64_t* heap;
static unsigned rounds;

static volatile uint64_t* page_of(unsigned superpage, size_t thread, unsigned page) {
  return heap + (1 + superpage) * SUPERPAGE_WORDS + (thread * PAGES + page) * PAGE_WORDS;
}

static unsigned lines_of(unsigned page) { return page % 3 == 0 ? 3 : 40; }

static void check(size_t thread) {
  for (unsigned superpage = 0; superpage < 2; superpage++) {
    for (unsigned page = 0; page < PAGES; page++) {
      const volatile uint64_t* words = page_of(superpage, thread, page);
      REQUIRE(words[0] == words[(size_t)(lines_of(page) - 1) * LINE_WORDS]);
    }
  }
}

static void* work(void* argument) {
  const size_t thread = (size_t)argument;
  for (unsigned round = 0; round < rounds; round++) {
    for (unsigned page = 0; page < PAGES; page++) {
      volatile uint64_t* words = page_of(round % 2, thread, page);
      const uint64_t value = words[0] + 1;
      ATOMIC_BEGIN();
      for (size_t line = 0; line < lines_of(page); line++)
        ATOMIC_STORE(&words[line * LINE_WORDS], value);
      ATOMIC_END();
      for (unsigned read = 0; read < READS; read++) check(thread);
    }
  }
  return NULL;
}

int main(int argc, char** argv) {
  REQUIRE(argc == 3);
  rounds = strtoul(argv[1], NULL, 10);
  const size_t threads = strtoul(argv[2], NULL, 10);
  heap = pm_root(sizeof *heap * 4 * SUPERPAGE_WORDS);
  pthread_t others[8];
  for (size_t thread = 1; thread < threads; thread++)
    REQUIRE(!pthread_create(&others[thread], NULL, work, (void*)thread));
  work(NULL);
  for (size_t thread = 1; thread < threads; thread++) pthread_join(others[thread], NULL);
  return 0;
}
