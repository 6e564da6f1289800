/* The simulated OS's files and mappings. The first argument names a case. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <ssp_isa.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define PAGE 4096L
#define REQUIRE(condition) \
  if (!(condition)) exit(printf("line %d: %s (%s)\n", __LINE__, #condition, strerror(errno)) != 0)
#define REFUSED(call, error) REQUIRE((call) == -1 && errno == (error))

static int create(const char* path, long size) {
  const int fd = open(path, O_RDWR | O_CREAT, 0600);
  REQUIRE(fd >= 0 && ftruncate(fd, size) == 0);
  return fd;
}

static char* map(void* at, int fd, long offset, long size) {
  char* start =
      mmap(at, size, PROT_READ | PROT_WRITE, MAP_SHARED | (at ? MAP_FIXED : 0), fd, offset);
  REQUIRE(start != MAP_FAILED);
  return start;
}

static void semantics(void) {
  char text[8] = "";
  REFUSED(open("/pmem/a", O_RDONLY), ENOENT);
  const int a = create("/pmem/a", PAGE), b = create("/pmem/../pmem/b", PAGE);
  REFUSED(open("/pmem/a", O_RDWR | O_CREAT | O_EXCL, 0600), EEXIST);
  REFUSED(ftruncate(b, 1L << 40), ENOSPC);
  /* It has to grow around b. */
  REQUIRE(pwrite(a, "across", 6, PAGE - 3) == 6 && lseek(a, 0, SEEK_END) == PAGE + 3);
  char *shared = map(NULL, a, 0, 2 * PAGE), *other = map(NULL, b, 0, PAGE);
  REQUIRE(!memcmp(shared + PAGE - 3, "across", 7) && other[0] == 0);
  char* private = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, a, 0);
  private[PAGE - 3] = 'x';
  shared[PAGE] = 'O';
  REQUIRE(pread(a, text, 8, PAGE - 3) == 6 && !strcmp(text, "acrOss"));
  REQUIRE(ftruncate(a, PAGE) == 0 && ftruncate(a, 2 * PAGE) == 0 && shared[PAGE] == 0);
  char* read_only = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, open("/pmem/a", O_RDONLY), 0);
  REFUSED(mprotect(read_only, PAGE, PROT_READ | PROT_WRITE), EACCES);
  REQUIRE(munmap(read_only, PAGE) == 0);
  REQUIRE(dup2(a, 40) == 40 && lseek(40, 0, SEEK_END) == 2L * PAGE && close(40) == 0);

  other[5] = 7;
  REQUIRE(rename("/pmem/a", "/pmem/b") == 0 && close(b) == 0);
  REQUIRE(map(NULL, create("/pmem/c", PAGE), 0, PAGE)[5] == 0 && other[5] == 7);
  REQUIRE(munmap(other, PAGE) == 0 && unlink("/pmem/c") == 0);
  REQUIRE(map(NULL, create("/pmem/d", PAGE), 0, PAGE)[5] == 0);
  /* A mapping past a file's end takes none of the folder's room. */
  struct statvfs before, after;
  REQUIRE(statvfs("/pmem", &before) == 0 && map(NULL, a, 0, 1L << 30));
  REQUIRE(statvfs("/pmem", &after) == 0 && after.f_bfree == before.f_bfree);
  REFUSED(msync(shared + 1, PAGE, MS_SYNC), EINVAL);
  DIR* folder = opendir("/pmem");
  for (const struct dirent* entry; (entry = readdir(folder));) printf("%s ", entry->d_name);
}

/* Counts up, through a mapping and beside pm_root's own count. */
static void count(int synced) {
  const int fd = create("/pmem/count", PAGE);
  long *mapped = (long*)map(NULL, fd, 0, PAGE), *root = pm_root(sizeof *root);
  printf("%ld %ld\n", *mapped, *root);
  ++*mapped;
  if (synced) REQUIRE(msync(mapped, PAGE, MS_SYNC) == 0);
  for (int i = 0; i < 50; i++) ATOMIC_STORE(root, *root + 1);
}

/* Replaces a file with a longer one. Each holds only the byte that is its number of lines. */
static void replace(void) {
  char bytes[8 * 64];
  const int old = open("/pmem/kept", O_RDONLY);
  const long found = old < 0 ? 0 : read(old, bytes, sizeof bytes);
  for (long i = 0; i < found; i++) REQUIRE(bytes[i] * 64L == found);
  close(old);
  printf("%ld\n", found / 64);
  for (int lines = 1; lines <= 3; lines++) {
    const int fd = open("/pmem/draft", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    REQUIRE(write(fd, memset(bytes, lines, sizeof bytes), lines * 64L) == lines * 64L);
    REQUIRE(close(fd) == 0 && rename("/pmem/draft", "/pmem/kept") == 0);
  }
  REQUIRE(unlink("/pmem/kept") == 0);
  REFUSED(open("/pmem/kept", O_RDONLY), ENOENT);
}

/* One frame is followed by different frames in two mappings. */
static void alias(void) {
  const int fd = create("/pmem/a", 3 * PAGE);
  char *plain = map(NULL, fd, 0, 3 * PAGE), *skipping = map(NULL, fd, 0, 2 * PAGE);
  map(skipping + PAGE, fd, 2 * PAGE, PAGE);
  for (long i = 1; i < 4; i++) {
    __asm__ __volatile__("mov %0, (%1)" : : "r"(i << 32), "r"(plain + PAGE - 4) : "memory");
    __asm__ __volatile__("mov %0, (%1)" : : "r"(i << 33), "r"(skipping + PAGE - 4) : "memory");
  }
  printf("%d %d\n", plain[PAGE], plain[2 * PAGE]);
}

static atomic_int stage, measuring = 1;

static void* watch(void* page) {
  while (*(volatile char*)page == 0) stage = 1;
  while (measuring) continue;
  return NULL;
}

/* Puts other frames under pages that are in use, while another thread reads the first, or not. */
static void remap(long pages, int watched) {
  const int fd = create("/pmem/a", 2 * pages * PAGE);
  REQUIRE(pwrite(fd, "x", 1, pages * PAGE) == 1);
  volatile char* start = map(NULL, fd, 0, pages * PAGE);
  for (long page = 0; page < pages; page++) (void)start[page * PAGE];
  pthread_t watcher;
  if (watched) pthread_create(&watcher, NULL, watch, (void*)start);
  while (watched && !stage) continue;
  ROI_BEGIN();
  map((void*)start, fd, pages * PAGE, pages * PAGE);
  ROI_END();
  measuring = 0;
  if (watched) pthread_join(watcher, NULL);
}

static void fault(int unmap) {
  volatile char* page = map(NULL, create("/pmem/a", PAGE), 0, PAGE);
  *page = 1;
  REQUIRE((unmap ? munmap((void*)page, PAGE) : mprotect((void*)page, PAGE, PROT_READ)) == 0);
  *page = 2;
}

/* A file's mode outlives the run, and is obeyed. */
static void modes(void) {
  const int fd = open("/pmem/a", O_RDWR | O_CREAT, 0640);
  struct stat status;
  REQUIRE(stat("/pmem/a", &status) == 0 && chmod("/pmem/a", 0400) == 0);
  printf("%o %s\n", status.st_mode & 0777, fd < 0 ? strerror(errno) : "opened");
}

/* Each argument is a letter for what to do, and a path. */
static void change(char** word) {
  for (; *word; word++) {
    const char* path = *word + 1;
    int result = -1;
    if (**word == 'w') result = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (**word == 'w' && result >= 0) result = (int)write(result, "new", 3);
    if (**word == 't') result = truncate(path, 0);
    if (**word == 'u') result = unlink(path);
    if (**word == 'd') result = mkdir(path, 0700);
    if (**word == 'm') result = chmod(path, 0);
    if (**word == 'f') result = fchmod(open(path, O_RDONLY), 0);
    if (**word == 'T') result = utimensat(AT_FDCWD, path, NULL, 0);
    if (**word == 'c') result = chdir(path);
    if (**word == 'p')
      result = dup2(open(path, O_RDONLY), 9) == 9 ? open("/proc/self/fd/9", O_RDWR | O_TRUNC) : 0;
    if (**word == 's') result = symlink("..", path);
    if (**word == 'r') result = rename(path, *++word);
    puts(result < 0 ? "refused" : "done");
  }
}

int main(int argc, char** argv) {
  const char* name = argv[1];
  if (!strcmp(name, "semantics")) semantics();
  if (!strcmp(name, "count")) count(argc > 2);
  if (!strcmp(name, "replace")) replace();
  if (!strcmp(name, "alias")) alias();
  if (!strcmp(name, "remap")) remap(strtol(argv[2], NULL, 10), argc > 3);
  if (!strcmp(name, "fault")) fault(argc > 2);
  if (!strcmp(name, "modes")) modes();
  if (!strcmp(name, "change")) change(argv + 2);
  if (!strcmp(name, "insist")) return !fopen(argv[2], "w");
  return 0;
}
