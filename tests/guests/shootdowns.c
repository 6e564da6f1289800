/* One thread keeps taking a page's write permission away, while others read many pages. */
#include <pthread.h>
#include <sys/mman.h>

enum { PAGE = 4096, PAGES = 2048, READERS = 3, SHOOTDOWNS = 200 };

static volatile char pages[PAGES][PAGE];
static volatile int done;

static void* read_pages(void* unused) {
  for (unsigned page = 0; !done; page++) (void)pages[page % PAGES][0];
  return unused;
}

int main(void) {
  volatile char* page = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  pthread_t readers[READERS];
  for (int i = 0; i < READERS; i++) pthread_create(&readers[i], NULL, read_pages, NULL);
  for (int i = 0; i < SHOOTDOWNS; i++) {
    mprotect((void*)page, PAGE, PROT_READ | PROT_WRITE);
    *page = 1;
    mprotect((void*)page, PAGE, PROT_READ);
  }
  done = 1;
  for (int i = 0; i < READERS; i++) pthread_join(readers[i], NULL);
  return 0;
}
