/* A stand-in for the simulator, linked into a native program. It keeps the heap in the file
 * MOCK_HEAP. With MOCK_PAGES it also plays the hardware, for one thread, by page protection:
 *
 *   MOCK_PAGES=N     a section that writes more than N pages is to be rerun, whatever it asked
 *   MOCK_CRASH_AT=N  exit with status 9 at the Nth bell
 *   MOCK_LOSE=N      drop the Nth section of the measured region, but report it committed
 *
 * At exit it prints the sections committed in the measured region, and the fall-backs. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <ssp_abi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#define PAGE 4096
#define LINE 64
#define MAX_SAVED 8192
#define TRAP_FLAG 0x100
#define HEAP ((char*)SSP_HEAP_BASE)
#define BELLS ((uint64_t*)SSP_DOORBELL_BASE)

static size_t heap_bytes, saved_count;
static struct {
  char *page, old[PAGE];
} saved[MAX_SAVED];
static char* logged; /* A flag for each line. */
static long max_pages, crash_at, lose, bells, measured, fallbacks, rung;
static enum { IDLE, HARDWARE, SOFTWARE } mode;
static int measuring;

static void require(int condition, const char* complaint) {
  if (condition) return;
  fprintf(stderr, "mock: %s\n", complaint);
  _exit(3);
}

static long setting(const char* name) { return getenv(name) ? atol(getenv(name)) : 0; }

static void watch(void) {
  saved_count = 0;
  mprotect(HEAP + SSP_LOG_END, heap_bytes - SSP_LOG_END, PROT_READ);
}

static void unwatch(int roll_back) {
  mprotect(HEAP, heap_bytes, PROT_READ | PROT_WRITE);
  for (size_t i = 0; roll_back && i < saved_count; i++) memcpy(saved[i].page, saved[i].old, PAGE);
  mode = IDLE;
}

static void require_changes_logged(void) {
  for (size_t i = 0; i < saved_count; i++) {
    for (size_t at = 0; at < PAGE; at += LINE) {
      char* flag = &logged[(size_t)(saved[i].page + at - HEAP) / LINE];
      require(*flag || !memcmp(saved[i].page + at, saved[i].old + at, LINE), "unlogged store");
      *flag = 0;
    }
  }
}

static void ring(long bell, uint64_t value) {
  if (++bells == crash_at) {
    unwatch(mode == HARDWARE);
    _exit(9);
  }
  if (bell == SSP_BELL_BEGIN || bell == SSP_BELL_FALLBACK_BEGIN) {
    require(mode == IDLE, "nested section");
    mode = bell == SSP_BELL_BEGIN ? HARDWARE : SOFTWARE;
    fallbacks += mode == SOFTWARE;
    watch();
  } else if (bell == SSP_BELL_END || bell == SSP_BELL_ABORT) {
    require(mode == HARDWARE, "no open section");
    const int overflow = saved_count > (size_t)max_pages,
              commit = bell == SSP_BELL_END && !overflow;
    const int lost = commit && measuring && ++measured == lose;
    BELLS[SSP_BELL_STATUS] = overflow ? SSP_STATUS_OVERFLOW : SSP_STATUS_COMMITTED;
    unwatch(!commit || lost);
  } else if (bell == SSP_BELL_FALLBACK_LOG) {
    require(mode == SOFTWARE, "LOG outside a fall-back");
    logged[(value - SSP_HEAP_BASE) / LINE] = 1;
  } else if (bell == SSP_BELL_FALLBACK_CLOSE) {
    require_changes_logged();
    measured += measuring && value;
  } else if (bell == SSP_BELL_FALLBACK_END) {
    unwatch(0);
  } else if (bell == SSP_BELL_ROI_BEGIN || bell == SSP_BELL_ROI_END) {
    measuring = bell == SSP_BELL_ROI_BEGIN;
  }
}

static void on_fault(int signal, siginfo_t* info, void* context) {
  (void)signal;
  char* page = (char*)((uintptr_t)info->si_addr / PAGE * PAGE);
  if (page == (char*)BELLS) {
    /* Let the store happen, and trap after it. */
    rung = (uint64_t*)info->si_addr - BELLS;
    ((ucontext_t*)context)->uc_mcontext.gregs[REG_EFL] |= TRAP_FLAG;
  } else {
    require((uintptr_t)page - SSP_HEAP_BASE < heap_bytes && saved_count < MAX_SAVED, "wild access");
    saved[saved_count].page = page;
    memcpy(saved[saved_count++].old, page, PAGE);
  }
  mprotect(page, PAGE, PROT_READ | PROT_WRITE);
}

static void on_trap(int signal, siginfo_t* info, void* context) {
  (void)signal, (void)info;
  ((ucontext_t*)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
  ring(rung, BELLS[rung]);
  mprotect(BELLS, PAGE, PROT_READ);
}

/* Steps over `clwb (%reg)` on a processor that lacks it. */
static void on_illegal(int signal, siginfo_t* info, void* context) {
  (void)signal;
  const unsigned char* code = info->si_addr;
  const int rex = (code[1] & 0xf0) == 0x40, modrm = code[rex + 3];
  require(code[0] == 0x66 && code[rex + 2] == 0xae, "illegal instruction");
  ((ucontext_t*)context)->uc_mcontext.gregs[REG_RIP] += 4 + rex + (modrm % 8 == 4) + modrm / 64;
}

static void handle(int signal, void (*handler)(int, siginfo_t*, void*)) {
  sigaction(signal, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO}, NULL);
}

static void recover(void) {
  uint64_t *count = (uint64_t*)(HEAP + SSP_LOG_COUNT), *table = (uint64_t*)(HEAP + SSP_LOG_TABLE);
  for (uint64_t i = *count; i-- > 0;) memcpy(HEAP + table[i], HEAP + SSP_LOG_DATA + i * LINE, LINE);
  *count = 0;
}

static void print_counts(void) {
  fprintf(stderr, "mock: measured=%ld fallbacks=%ld\n", measured, fallbacks);
}

__attribute__((constructor(102))) static void start(void) {
  if (!getenv("MOCK_HEAP")) return;
  heap_bytes = (size_t)setting(SSP_ENV_HEAP_BYTES);
  max_pages = setting("MOCK_PAGES");
  crash_at = setting("MOCK_CRASH_AT");
  lose = setting("MOCK_LOSE");
  logged = calloc(heap_bytes / LINE, 1);
  const int file = open(getenv("MOCK_HEAP"), O_RDWR | O_CREAT, 0600),
            access = PROT_READ | PROT_WRITE;
  require(file >= 0 && ftruncate(file, (off_t)heap_bytes) == 0, "cannot open the heap");
  require(mmap(HEAP, heap_bytes, access, MAP_SHARED, file, 0) == HEAP, "cannot map the heap");
  require(mmap(BELLS, PAGE, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == BELLS, "no doorbell");
  recover();
  handle(SIGILL, on_illegal);
  if (!getenv("MOCK_PAGES")) return;
  handle(SIGSEGV, on_fault);
  handle(SIGTRAP, on_trap);
  mprotect(BELLS, PAGE, PROT_READ);
  atexit(print_counts);
}
