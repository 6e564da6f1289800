/* survivors CASE [fixed]
 *
 * Small programs that restart on their own heap, each with one mistake unless it is `fixed`. A test
 * finds the lines that a report must name by the remarks on them. */
#include <fcntl.h>
#include <immintrin.h>
#include <pthread.h>
#include <ssp_isa.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { FAR = 512 };

static volatile long* root;
static bool fixed;

static void persist(const volatile long* word) { pm_persist((const void*)word, sizeof *word); }

static int payload_is_lost(void) {
  return root[FAR] == 42 ? 0 : (puts("payload lost"), 1); /* reads payload */
}

static int early_eviction(void) {
  if (root[0]) return payload_is_lost();
  root[FAR] = 42; /* early_eviction loses */
  if (fixed) _mm_clflush((void*)&root[FAR]);
  root[0] = 1; /* early_eviction keeps */
  _mm_clflush((void*)&root[FAR]);
  _mm_clflush((void*)root);
  return 0;
}

static int missing_flush(void) {
  if (root[0]) return payload_is_lost();
  for (int i = 0; i < 8; i++) pm_alloc(64);
  root[FAR] = 42; /* missing_flush loses */
  if (fixed) persist(&root[FAR]);
  root[0] = 1; /* missing_flush keeps */
  persist(root);
  for (int i = 1; i < 20; i++) root[8] = i, persist(&root[8]);
  return 0;
}

static int not_a_fence(void) {
  static char elsewhere[64];
  if (root[0]) return payload_is_lost();
  root[FAR] = 42; /* not_a_fence loses */
  _mm_clwb((void*)&root[FAR]);
  _mm_clflush(elsewhere);
  clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0});
  if (fixed) _mm_sfence();
  root[0] = 1; /* not_a_fence keeps */
  persist(root);
  return 0;
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void* transfer(void* unused) {
  for (int i = 0; i < 4; i++) {
    pthread_mutex_lock(&lock);
    if (fixed) ATOMIC_BEGIN();
    ATOMIC_STORE(&root[0], root[0] - 1); /* split_transfer keeps */
    ATOMIC_STORE(&root[FAR], root[FAR] + 1);
    if (fixed) ATOMIC_END();
    pthread_mutex_unlock(&lock);
  }
  return unused;
}

static int split_transfer(void) {
  if (root[0] + root[FAR] != 0) return puts("money lost"), 1;
  pthread_t threads[3];
  for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, transfer, NULL);
  for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
  return root[0] + root[FAR] != 0;
}

static int wild_pointer(void) {
  if (root[0]) return *(volatile long*)root[FAR] != 0; /* NOLINT(performance-no-int-to-ptr) */
  root[FAR] = (long)&root[8];                          /* wild_pointer loses */
  if (fixed) persist(&root[FAR]);
  root[0] = 1; /* wild_pointer keeps */
  return 0;
}

static int stuck_lock(void) {
  if (fixed) root[0] = 0;
  while (root[0]) _mm_pause();
  root[0] = 1; /* stuck_lock keeps */
  root[FAR]++;
  persist(root);
  root[0] = 0;
  persist(root);
  return 0;
}

static int endless_count(void) {
  for (volatile long i = root[FAR]; !fixed && i != root[0];) i += 1;
  root[0] = 1;   /* endless_count loses */
  root[FAR] = 1; /* endless_count keeps */
  return 0;
}

/* Only a second cut, in the middle of the recovery, shows this one. */
static int hasty_recovery(void) {
  if (root[8] == 2) return payload_is_lost();
  if (root[8] == 0) return root[8] = 1, persist(&root[8]), 0;
  root[FAR] = 42; /* hasty_recovery loses */
  if (fixed) persist(&root[FAR]);
  root[8] = 2; /* hasty_recovery keeps */
  return 0;
}

static int unsynced_file(void) {
  char text[8] = "";
  const int old = open("/pmem/text", O_RDONLY);
  if (old >= 0) return read(old, text, sizeof text) != sizeof text || strcmp(text, "written") != 0;
  const int file = open("/pmem/draft", O_RDWR | O_CREAT, 0600);
  if (ftruncate(file, sizeof text) != 0) return 1;
  char* bytes = mmap(NULL, sizeof text, PROT_WRITE, MAP_SHARED, file, 0);
  memcpy(bytes, "written", sizeof text); /* unsynced_file loses */
  if (fixed) msync(bytes, sizeof text, MS_SYNC);
  return rename("/pmem/draft", "/pmem/text");
}

/* With --persistent-malloc. The blocks are large enough to be mapped, and moved as they grow. */
static int malloc_list(void) {
  struct node {
    struct node* next;
    long* volatile far;
  };
  volatile long* scratch = calloc(1000, sizeof *scratch);
  for (int i = 0; i < 1000; i++) scratch[i] = -1;
  /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
  for (struct node* node = (struct node*)root[0]; node; node = node->next)
    if (!node->far || node->far[0] != 42 || node->far[1] != 0) return puts("block lost"), 1;
  for (int i = 0; i < 3; i++) {
    struct node* node = malloc(sizeof *node);
    long* block = calloc(1, 200000);
    *block = 42;                                 /* malloc_list loses */
    *node = (struct node){(struct node*)root[0], /* NOLINT(performance-no-int-to-ptr) */
                          realloc(block, 900000)};
    if (fixed) persist(node->far);
    pm_persist(node, sizeof *node);
    root[0] = (long)node; /* malloc_list keeps */
    persist(root);
  }
  return 0;
}

/* The rest have nothing to fix. */
static int slow_recovery(void) {
  for (volatile long i = 0; root[0] && i < 3000000;) i++;
  root[0] = 1;
  persist(root);
  root[0] = 0;
  return 0;
}

static int fills_up(void) {
  if (root[0] + 10 > 25) return 1;
  for (int i = 0; i < 10; i++) ATOMIC_STORE(root, *root + 1);
  return 0;
}

static int root_in_dram(void) {
  long* block = pm_alloc(64);
  ATOMIC_STORE(block, 1);
  return *block != 1;
}

static int needs_new_heap(void) {
  root[FAR] = 1;
  return root[0]++ != 0;
}

static int wasteful(void) {
  long* volatile block = malloc(8);
  root[0] = root[FAR] + 1;
  persist(root);
  _mm_clwb((void*)root); /* needless_flush */
  _mm_sfence();
  _mm_sfence();          /* needless_fence */
  root[FAR] = 1;         /* never_durable */
  root[8] = (long)block; /* dram_pointer */
  persist(&root[8]);
  free(block);
  return 0;
}

#define CASE(name) {#name, name}
int main(int argc, char** argv) {
  static const struct {
    const char* name;
    int (*run)(void);
  } cases[] = {CASE(early_eviction), CASE(missing_flush),  CASE(not_a_fence),
               CASE(split_transfer), CASE(wild_pointer),   CASE(stuck_lock),
               CASE(endless_count),  CASE(hasty_recovery), CASE(unsynced_file),
               CASE(needs_new_heap), CASE(wasteful),       CASE(malloc_list),
               CASE(slow_recovery),  CASE(fills_up)};
  if (argc < 2 || !strcmp(argv[1], "root_in_dram")) return root_in_dram();
  fixed = argc > 2;
  root = pm_root(2 * sizeof *root * FAR);
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    if (!strcmp(argv[1], cases[i].name)) return cases[i].run();
  return !strcmp(argv[1], "check") ? root[0] && payload_is_lost() : 2;
}
