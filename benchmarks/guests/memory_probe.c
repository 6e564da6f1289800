/* Measures the latency or the bandwidth of the persistent heap, after the description of LATTester
 * in Yang, Kim, Hoseinzadeh, Izraelevitz and Swanson (FAST 2020). It prints ns, or GB/s.
 *
 *   memory_probe latency|bandwidth|fenced|halves read|clwb|nt sequential|random BYTES THREADS TOTAL
 *
 * An access is of BYTES, and the threads share TOTAL bytes of accesses. No line is used twice.
 * `fenced` is `bandwidth` with an sfence after each access. `halves` does go over the same BYTES
 * again and again: it writes the first half of each 256 B, and then the second halves. */
#include <emmintrin.h>
#include <pthread.h>
#include <ssp_isa.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LINE = 64, MOST_THREADS = 64, MOST_BYTES = 1 << 20, REGION = 64 << 20 };
enum { TABLE_LINE_REACH = 8 * 4096, MEDIA_LINE = 256 };
enum measure { LATENCY, BANDWIDTH, FENCED, HALVES };
enum kind { READ, CLWB, NT };

static enum measure measure;
static enum kind kind;
static int shuffled;
static size_t bytes, threads, accesses; /* The last is each thread's. */
static char* heap;
static atomic_size_t waiting;
static double began[MOST_THREADS], ended[MOST_THREADS];

static double nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* Each step is one to one on the region's places. */
static inline char* place(size_t thread, size_t access, int bits) {
  const size_t mask = ((size_t)1 << bits) - 1;
  size_t at = thread * ((mask + 1) / threads) + access;
  for (int round = 0; shuffled && round < 2; round++) {
    at = at * 0x9e3779b97f4a7c15 & mask;
    at ^= at >> (bits + 1) / 2;
  }
  return heap + at * bytes;
}

static int place_bits(void) { return 63 - __builtin_clzl(REGION / bytes); }

static inline void touch(char* line, enum kind how) {
  __m128i* parts = (__m128i*)line;
  const __m128i value = _mm_set1_epi64x((long long)line);
  if (how == READ) {
    (void)*(volatile uint64_t*)line;
  } else if (how == NT) {
    for (int i = 0; i < 4; i++) _mm_stream_si128(parts + i, value);
  } else {
    for (int i = 0; i < 4; i++) _mm_store_si128(parts + i, value);
    __asm__ __volatile__("clwb (%0)" : : "r"(line) : "memory");
  }
}

static void write_halves(char* start) {
  for (size_t half = 0; half < MEDIA_LINE; half += MEDIA_LINE / 2) {
    for (char* line = start + half; line < start + bytes; line += MEDIA_LINE) {
      touch(line, kind);
      touch(line + LINE, kind);
    }
    _mm_mfence();
  }
}

static void* stream(void* argument) {
  const size_t thread = (size_t)argument, size = bytes;
  const int bits = place_bits();
  const enum kind how = kind;
  const int fenced = measure == FENCED, halves = measure == HALVES;
  atomic_fetch_sub(&waiting, 1);
  while (atomic_load(&waiting) != 0) _mm_pause();
  began[thread] = nanoseconds();
  for (size_t access = 0; halves && access < accesses; access++)
    write_halves(place(thread, 0, bits));
  for (size_t access = 0; !halves && access < accesses; access++) {
    char* start = place(thread, access, bits);
    for (size_t offset = 0; offset < size; offset += LINE) touch(start + offset, how);
    if (fenced) _mm_sfence();
  }
  _mm_mfence();
  ended[thread] = nanoseconds();
  return NULL;
}

static double bandwidth(void) {
  pthread_t others[MOST_THREADS];
  waiting = threads;
  for (size_t thread = 1; thread < threads; thread++) {
    if (pthread_create(&others[thread], NULL, stream, (void*)thread) != 0) exit(1);
  }
  stream(NULL);
  double first = began[0], last = ended[0];
  for (size_t thread = 1; thread < threads; thread++) {
    pthread_join(others[thread], NULL);
    if (began[thread] < first) first = began[thread];
    if (ended[thread] > last) last = ended[thread];
  }
  return (double)(threads * accesses * bytes) / (last - first);
}

/* One access at a time. A store's lines are cached beforehand, which is its best case. */
static double latency(void) {
  const int bits = place_bits();
  double total = 0;
  for (size_t access = 0; access < accesses; access++) {
    char* start = place(0, access, bits);
    for (size_t offset = 0; kind != READ && offset < bytes; offset += LINE) {
      touch(start + offset, READ);
    }
    _mm_mfence();
    const uint64_t before = __builtin_ia32_rdtsc();
    for (size_t offset = 0; offset < bytes; offset += LINE) touch(start + offset, kind);
    _mm_mfence();
    total += (double)(__builtin_ia32_rdtsc() - before);
  }
  return total / (double)accesses;
}

static double latency_in_nanoseconds(void) {
  const double start = nanoseconds();
  const uint64_t ticks = __builtin_ia32_rdtsc();
  const double mean = latency();
  return mean * (nanoseconds() - start) / (double)(__builtin_ia32_rdtsc() - ticks);
}

static void refuse(const char* reason) {
  fprintf(stderr,
          "memory_probe: %s\nusage: memory_probe latency|bandwidth|fenced|halves read|clwb|nt "
          "sequential|random BYTES THREADS TOTAL\n",
          reason);
  exit(2);
}

static int choice(const char* word, const char* const* choices) {
  for (int i = 0; choices[i] != NULL; i++) {
    if (strcmp(word, choices[i]) == 0) return i;
  }
  refuse("unknown measure, kind of access or pattern");
  return 0;
}

static size_t number(const char* word, size_t least, size_t most, const char* reason) {
  char* end = NULL;
  const size_t value = strtoul(word, &end, 10);
  if (*end != '\0' || value < least || value > most) refuse(reason);
  return value;
}

int main(int count, char** words) {
  if (count != 7) refuse("six arguments are needed");
  measure = choice(words[1], (const char*[]){"latency", "bandwidth", "fenced", "halves", NULL});
  const int streams = measure != LATENCY;
  kind = choice(words[2], (const char*[]){"read", "clwb", "nt", NULL});
  shuffled = choice(words[3], (const char*[]){"sequential", "random", NULL});
  bytes = number(words[4], LINE, MOST_BYTES, "BYTES must be from 64 to 1048576");
  if (bytes % LINE != 0) refuse("BYTES must be a multiple of 64");
  threads = number(words[5], 1, streams ? MOST_THREADS : 1, "THREADS is 1 to 64; 1 for latency");
  accesses = number(words[6], bytes * threads, REGION / 2,
                    "TOTAL must be from BYTES x THREADS to 33554432") /
             bytes / threads;
  heap = pm_root(REGION);
  if (heap == NULL) refuse("the heap has no room for 64 MiB");
  /* With the page table in the caches, a walk adds little to what is measured. */
  for (size_t offset = 0; offset < REGION; offset += TABLE_LINE_REACH) touch(heap + offset, READ);

  ROI_BEGIN();
  const double result = streams ? bandwidth() : latency_in_nanoseconds();
  ROI_END();
  printf("%.3f\n", result);
}
