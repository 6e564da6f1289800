/* An instruction that faults and starts again must do what it does on a page that is there. This
 * tries each way of setting the flags before each instruction that reads them and reaches memory.
 * With an argument the pages are an object's; without, a SIGSEGV handler opens them. */
#define _GNU_SOURCE
#include <pmo.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

#define PAGE 4096

/* imul may leave some flags as they were, so those are set first. */
// clang-format off
#define SETTERS(X, ...) \
  X(0, "cmp %%rdx, %%rax", __VA_ARGS__) X(1, "cmp %%dl, %%al", __VA_ARGS__) \
  X(2, "test %%edx, %%eax", __VA_ARGS__) X(3, "add %%rdx, %%rax", __VA_ARGS__) \
  X(4, "stc; sbb %%rdx, %%rax", __VA_ARGS__) X(5, "stc; dec %%rax", __VA_ARGS__) \
  X(6, "shr %%rax", __VA_ARGS__) X(7, "or $0, %%dl; imul %%rdx, %%rax", __VA_ARGS__) \
  X(8, "xor %%eax, %%eax", __VA_ARGS__) X(9, "popcnt %%rdx, %%rax", __VA_ARGS__) \
  X(10, "cmp %%rdx, %%rax; cmc", __VA_ARGS__) X(11, "cmp %%rdx, %%rax; jmp 1f; 1:", __VA_ARGS__) \
  X(12, "clwb (%%rsp); cmp $1, %%dl; clwb (%%rsp); pushf; popf; cmp %%dl, %%al", __VA_ARGS__)
#define USERS(X) \
  SETTERS(X, o, "seto (%%rdi)") SETTERS(X, b, "setb (%%rdi)") SETTERS(X, z, "setnz (%%rdi)") \
  SETTERS(X, be, "seta (%%rdi)") SETTERS(X, s, "sets (%%rdi)") SETTERS(X, p, "setp (%%rdi)") \
  SETTERS(X, l, "setl (%%rdi)") SETTERS(X, le, "setg (%%rdi)") SETTERS(X, rcl, "rclq (%%rdi)") \
  SETTERS(X, rcr, "rcrw $1, (%%rdi)") SETTERS(X, rol, "rolq (%%rdi)") \
  SETTERS(X, adc, "adcq $0, (%%rdi)") SETTERS(X, inc, "lock incq (%%rdi)") \
  SETTERS(X, cmov, "cmovle (%%rdi), %%rax") \
  SETTERS(X, hooked, "mov %%eax, (%%rdi); clwb (%%rdi)") SETTERS(X, flush, "clwb (%%rdi)")
// clang-format on

/* Returns the result, with the sign, zero, parity, carry and overflow flags. */
#define DEFINE(number, setter, name, user)                   \
  static long name##number(long* place, long a, long d) {    \
    long flags;                                              \
    __asm__ __volatile__(setter "; " user "; pushfq; pop %1" \
                         : "+a"(a), "=&r"(flags)             \
                         : "D"(place), "d"(d)                \
                         : "memory", "cc");                  \
    return (long)((unsigned long)a << 12) | (flags & 0x8c5); \
  }
#define LIST(number, setter, name, user) {setter "; " user, name##number},

USERS(DEFINE)

static const struct {
  const char* text;
  long (*run)(long* place, long a, long d);
} cases[] = {USERS(LIST)};
static const long operands[][2] = {{5, 3}, {-5, 3}, {0, 0}, {3, 5}, {1L << 62, 1L << 62}};

enum { CASES = sizeof cases / sizeof *cases, PAIRS = sizeof operands / sizeof *operands };

static char* page;

static void open_page(int number) { (void)number, mprotect(page, PAGE, PROT_READ | PROT_WRITE); }

int main(int argc, char** argv) {
  const size_t bytes = (size_t)CASES * PAIRS * PAGE;
  (void)argv;
  if (argc > 1) {
    pcreate("a", bytes, PMO_READ | PMO_WRITE, "key");
    page = attach("a", PMO_WRITE, "key");
  } else {
    page = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    signal(SIGSEGV, open_page);
  }
  for (int i = 0; i < CASES * PAIRS; i++, page += PAGE) {
    const long a = operands[i % PAIRS][0], d = operands[i % PAIRS][1];
    long there = 0;
    const long wanted = cases[i / PAIRS].run(&there, a, d);
    if (cases[i / PAIRS].run((long*)page, a, d) != wanted || (open_page(0), *(long*)page != there))
      printf("%s is wrong for %ld and %ld\n", cases[i / PAIRS].text, a, d);
  }
  puts("ok");
}
