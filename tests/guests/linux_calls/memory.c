#include "calls.h"
/* After calls.h, which chooses the C library's dialect. */
#include <setjmp.h>
#include <sys/resource.h>

#define DATA (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

static sigjmp_buf escape;

static void leave(int signal, siginfo_t* info, void* context) {
  (void)context;
  siglongjmp(escape, signal * 1000 + info->si_code * 100);
}

/* The byte, or minus the signal and its code. */
static int peek(const volatile char* at) {
  const struct sigaction action = {.sa_sigaction = leave, .sa_flags = SA_SIGINFO};
  sigaction(SIGSEGV, &action, NULL);
  sigaction(SIGBUS, &action, NULL);
  const int fault = sigsetjmp(escape, 1);
  return fault ? -fault : *at;
}

void mappings(void) {
  const int fd = open("a", O_RDWR | O_CREAT, 0600);
  char* shared = mmap(NULL, 3 * PAGE, PROT_READ, MAP_SHARED, fd, 0);
  SHOW(peek(shared));
  SHOW(pwrite(fd, "ab", 2, PAGE - 1) + peek(shared + PAGE));
  SHOW(peek(shared + PAGE + 1));
  SHOW(peek(shared + 2 * PAGE));
  char* const private = mmap(NULL, 3 * PAGE, DATA, MAP_PRIVATE, fd, 0);
  private[PAGE] = 'x';
  SHOW(pwrite(fd, "c", 1, PAGE) + peek(shared + PAGE) * 1000L + peek(private + PAGE));
  SHOW(peek(private + 2 * PAGE));
  SHOW(madvise(private, 2 * PAGE, MADV_DONTNEED) + peek(private + PAGE));
  SHOW(madvise(shared, 2 * PAGE, MADV_DONTNEED) + peek(shared + PAGE));
  SHOW(pwrite(fd, "e", 1, PAGE + 9) + ftruncate(fd, PAGE + 1) + peek(shared + PAGE + 9));
  SHOW(ftruncate(fd, PAGE) + peek(shared + PAGE));
  SHOW(peek(private + PAGE));
  SHOW(ftruncate(fd, 9 * PAGE) + peek(shared + PAGE));
  SHOW(pwrite(fd, "d", 1, 8 * PAGE) + close(fd) + unlink("a"));
  shared = mremap(shared, 3 * PAGE, 9 * PAGE, MREMAP_MAYMOVE);
  SHOW(peek(shared + PAGE - 1) * 1000 + peek(shared + 8 * PAGE));
  TRY(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, open("b", O_WRONLY | O_CREAT, 0600), 0));
  TRY(mmap(NULL, PAGE, DATA, MAP_SHARED, open("b", O_RDONLY), 0));
  TRY(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, open("b", O_RDONLY), 1));
  TRY(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, open(".", O_RDONLY), 0));
  TRY(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, 99, 0));
}

static int call(char* at) { return ((int (*)(void))at)(); }

/* mov eax, value; ret */
static void compile(char* at, char value) {
  memcpy(at, (char[]){(char)0xb8, value, 0, 0, 0, (char)0xc3}, 6);
}

static void code_made_at_run_time(void) {
  char* const page = mmap(NULL, 2 * PAGE, DATA | PROT_EXEC, ANONYMOUS, -1, 0);
  const int fd = memfd_create("code", MFD_CLOEXEC);
  SHOW(ftruncate(fd, PAGE));
  char* const written = mmap(NULL, PAGE, DATA, MAP_SHARED, fd, 0);
  char* const run = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0);
  char* const flipped = mmap(NULL, PAGE, DATA, ANONYMOUS, -1, 0);
  for (char value = 1; value <= 3; value++) {
    compile(page + PAGE - 1, value);
    compile(written, value);
    mprotect(flipped, PAGE, DATA);
    compile(flipped, value);
    mprotect(flipped, PAGE, PROT_READ | PROT_EXEC);
    SHOW(call(page + PAGE - 1) * 100 + call(run) * 10 + call(flipped));
  }
  SHOW(pwrite(fd, "\7", 1, 1) + call(run));
  SHOW(mmap(flipped, PAGE, PROT_EXEC, MAP_PRIVATE | MAP_FIXED, fd, 0) == flipped ? call(flipped)
                                                                                 : 0);
}

static int descend(int depth) {
  volatile char room[1 << 20];
  room[0] = 1;
  return depth == 0 ? 0 : descend(depth - 1) + room[0];
}

void memory(void) {
  static char initialised[2 * PAGE] __attribute__((aligned(PAGE))) = {5};
  TRY(mmap(NULL, 0, DATA, ANONYMOUS, -1, 0));
  TRY(mmap(NULL, PAGE, DATA, MAP_ANONYMOUS, -1, 0));
  TRY(mmap(NULL, 1L << 60, DATA, ANONYMOUS, -1, 0));
  SHOW((uintptr_t)mmap(NULL, PAGE, DATA, ANONYMOUS | MAP_32BIT, -1, 0) >> 31);
  char* const area = mmap(NULL, 8 * PAGE, DATA, ANONYMOUS, -1, 0);
  area[0] = 1, area[PAGE] = 2;
  SHOW(munmap(area + 2 * PAGE, 2 * PAGE) + peek(area + 2 * PAGE));
  SHOW(munmap(area, 0));
  SHOW(madvise(area, 4 * PAGE, MADV_WILLNEED));
  SHOW(madvise(area, PAGE, 77));
  SHOW(msync(area, PAGE, MS_SYNC | MS_ASYNC));
  SHOW(msync(area, 4 * PAGE, MS_SYNC));
  SHOW(mlock(area + 2 * PAGE, 1));
  SHOW(mremap(area, 2 * PAGE, 3 * PAGE, 0) == area);
  SHOW(peek(area + 2 * PAGE));
  TRY(mremap(area, 3 * PAGE, 5 * PAGE, 0));
  TRY(mremap(area + 3 * PAGE, PAGE, 2 * PAGE, MREMAP_MAYMOVE));
  TRY(mremap(area + 1, PAGE, PAGE, 0));
  char* const moved = mremap(area, 3 * PAGE, 5 * PAGE, MREMAP_MAYMOVE);
  SHOW(peek(moved + PAGE) + peek(moved + 4 * PAGE));
  SHOW(peek(area));
  SHOW(mremap(moved, 5 * PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, area) == area);
  SHOW(peek(area) + peek(moved + PAGE));
  SHOW(mprotect(area, PAGE, PROT_NONE) + peek(area));
  char* const common = mmap(NULL, PAGE, DATA, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  initialised[0] = common[0] = 9;
  SHOW(madvise(common, PAGE, MADV_DONTNEED) + peek(common));
  SHOW(madvise(initialised, PAGE, MADV_DONTNEED) + peek(initialised));
  code_made_at_run_time();
  struct rlimit stack;
  getrlimit(RLIMIT_STACK, &stack);
  stack.rlim_cur = 64 << 20;
  if (setrlimit(RLIMIT_STACK, &stack) == 0) descend(40);
}
