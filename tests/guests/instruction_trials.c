/* instruction_trials [untimed] TRIALS OUTPUT: runs each trial's machine code from a random state,
 * and writes digests of the state that it leaves. tests/support/instruction_forms.py makes the
 * trials. */
#define _GNU_SOURCE
#include <signal.h>
#include <ssp_isa.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "alloc_require.h"

enum { PAGE = 4096, SMALL_NUMBERS = 1, READ_ONLY_CODE = 2, KEEPS_MEMORY_AT_FAULT = 4 };
/* Two writable pages, a hole, and a page that can only be read. */
#define DATA ((uint8_t*)0x10000000)
#define READ_ONLY (DATA + 3L * PAGE)
#define CODE ((uint8_t*)0x10100000)

struct trial {
  uint64_t general[16], seed, window;
  uint16_t window_bytes, options, length;
  uint8_t code[106];
};

/* As xsave lays it out. */
struct floats {
  uint16_t control, status, tags, last[9];
  uint32_t mxcsr, mxcsr_mask;
  uint64_t x87[8][2], low[32], unused[12], header[8], high[32];
};

uint64_t general[16], flags, own_stack;
_Alignas(64) struct floats floats;
void run_code(void), code_ends(void);
#define EACH(step)                                                                                 \
  step(0, rax) step(1, rcx) step(2, rdx) step(3, rbx) step(4, rsp) step(5, rbp) step(6, rsi)       \
      step(7, rdi) step(8, r8) step(9, r9) step(10, r10) step(11, r11) step(12, r12) step(13, r13) \
          step(14, r14) step(15, r15)
#define LOAD(number, name) "mov general+8*" #number "(%rip), %" #name "\n"
#define SAVE(number, name) "mov %" #name ", general+8*" #number "(%rip)\n"
__asm__(
    ".pushsection .text\n"
    "run_code: push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
    "mov %rsp, own_stack(%rip); mov $7, %eax; xor %edx, %edx; xrstor floats(%rip)\n"
    "push flags(%rip); popf\n" EACH(LOAD) "jmp *code_start(%rip)\n"
    "code_ends:\n" EACH(SAVE) "mov own_stack(%rip), %rsp; pushf; pop flags(%rip); cld\n"
    "mov $7, %eax; xor %edx, %edx; xsave floats(%rip); fninit; ldmxcsr usual(%rip); vzeroupper\n"
    "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx; ret\n"
    "code_start: .quad 0x10100000\n"
    "usual: .long 0x1f80\n"
    ".popsection");

static uint64_t state;
static volatile uint32_t raised;

static uint64_t next(void) {
  state = state * 6364136223846793005 + 1442695040888963407;
  return state ^ state >> 29;
}

static uint64_t number(int small) {
  static const uint64_t edges[] = {0,
                                   ~0ULL,
                                   1ULL << 63,
                                   0x7ff0000000000000,
                                   0x7fc000007f800001,
                                   0x0000000100000001,
                                   0x7fff8000807f00ff,
                                   0x6162006261636261};
  const uint64_t bits = next();
  const double real = (double)(int16_t)(bits >> 20) / 64;
  const float pair[] = {(float)real, (float)(int8_t)(bits >> 40)};
  uint64_t value = bits;
  if (small) return (uint64_t)((int64_t)bits >> 60);
  if (bits >> 62 == 0) value = edges[bits >> 59];
  if (bits >> 62 == 1) memcpy(&value, &real, sizeof value);
  if (bits >> 62 == 2) memcpy(&value, pair, sizeof value);
  return value;
}

static void choose_floats(int small) {
  memset(&floats, 0, sizeof floats);
  const uint64_t modes = next();
  const int unmasks = modes >> 61 == 0, top = (int)(modes >> 20 & 7);
  floats.control = (uint16_t)((unmasks ? 0x40 : 0x7f) | 0x200 | (modes & 0xd00));
  floats.status = (uint16_t)(top << 11 | (modes >> 24 & 0x4700));
  floats.tags = (uint8_t)~(1 << (top + 7) % 8);
  floats.mxcsr = (uint32_t)((unmasks ? 0 : 0x1f80) | (modes >> 40 & 0xe040));
  floats.header[0] = 7;
  for (int i = 0; i < 8; i++) {
    const uint64_t kind = next() >> 60;
    floats.x87[i][0] = kind == 0 ? 0 : next() | 1ULL << 63;
    floats.x87[i][1] = kind == 0 ? 0 : (kind < 3 ? next() : 0x3ff8 + kind + (next() & 0x8020));
  }
  for (int i = 0; i < 32; i++) floats.low[i] = number(small), floats.high[i] = number(small);
}

static uint32_t digest(const void* start, size_t bytes) {
  uint64_t sum = 0;
  for (const uint64_t* word = start; bytes != 0; bytes -= 8) {
    sum = (sum ^ sum >> 32 ^ *word++) * 0x9e3779b97f4a7c15;
  }
  return (uint32_t)(sum >> 32);
}

static void skip(int signal, siginfo_t* info, void* context) {
  greg_t* const rip = &((ucontext_t*)context)->uc_mcontext.gregs[REG_RIP];
  const uint32_t offset = (uint32_t)(*rip - (greg_t)CODE);
  REQUIRE(offset < PAGE);
  raised = (uint32_t)(signal | (signal == SIGFPE ? info->si_code << 8 : 0)) | offset << 16;
  *rip = (greg_t)code_ends;
}

static void protect(void* start, int protection) {
  REQUIRE(mprotect(start, PAGE, protection) == 0);
}

static void run(const struct trial* trial) {
  state = trial->seed;
  const int small = trial->options & SMALL_NUMBERS;
  uint64_t* const window = (uint64_t*)trial->window;
  for (int i = 0; i < trial->window_bytes / 8; i++) window[i] = number(small);
  choose_floats(small);
  memcpy(general, trial->general, sizeof general);
  flags = next() & 0xcd5;
  void (*const end)(void) = code_ends;
  memcpy(CODE, trial->code, sizeof trial->code);
  memcpy(CODE + trial->length, "\xff\x25\0\0\0", 6); /* jmp *0(%rip) */
  memcpy(CODE + trial->length + 6, &end, sizeof end);
  raised = 0;
  if (trial->options & READ_ONLY_CODE) protect(CODE, PROT_READ | PROT_EXEC);
  run_code();
  if (trial->options & READ_ONLY_CODE) protect(CODE, PROT_READ | PROT_WRITE | PROT_EXEC);

  memset(floats.last, 0, sizeof floats.last);
  const int whole = (raised & 0xff) != SIGSEGV || (trial->options & KEEPS_MEMORY_AT_FAULT);
  const uint32_t digests[] = {
      raised,
      digest(general, sizeof general),
      (uint32_t)flags & 0xcd5,
      whole ? digest(&floats, 24) + digest(floats.x87, sizeof floats.x87) : 0,
      floats.mxcsr,
      whole ? digest(floats.low, 256) + 3 * digest(floats.high, 256) : 0,
      whole ? digest(window, trial->window_bytes) : 0};
  fwrite(digests, sizeof digests, 1, stdout);
  memset(window, 0, trial->window_bytes);
}

int main(int argc, char** argv) {
  static char stack[1 << 16], buffer[1 << 16];
  if (argc > 3) SETUP_BEGIN();
  FILE* const file = fopen(argv[argc - 2], "rb");
  REQUIRE(file && freopen(argv[argc - 1], "wb", stdout));
  REQUIRE(setvbuf(stdout, buffer, _IOFBF, sizeof buffer) == 0);
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
  REQUIRE(mmap(DATA, 4L * PAGE, PROT_READ | PROT_WRITE, flags, -1, 0) == DATA);
  REQUIRE(mmap(CODE, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, flags, -1, 0) == CODE);
  /* Backwards, so that neighbouring pages do not get neighbouring frames. */
  for (long at = 4L * PAGE - 1; at >= 0; at--) DATA[at] = at >= 3L * PAGE ? (uint8_t)next() : 0;
  protect(DATA + 2L * PAGE, PROT_NONE);
  protect(READ_ONLY, PROT_READ);
  REQUIRE(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
  const struct sigaction action = {.sa_sigaction = skip, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  const int signals[] = {SIGSEGV, SIGFPE, SIGILL, SIGTRAP, SIGBUS};
  for (int i = 0; i < 5; i++) REQUIRE(sigaction(signals[i], &action, NULL) == 0);
  for (struct trial trial; fread(&trial, sizeof trial, 1, file) == 1;) run(&trial);
  const uint32_t strays = digest(DATA, 2L * PAGE);
  fwrite(&strays, sizeof strays, 1, stdout);
}
