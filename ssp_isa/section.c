/* The slow paths of sections and atomic stores. */
#include <string.h>

#include "ssp_runtime.h"

__thread struct ssp_thread_state ssp_thread;
int ssp_in_setup;
uint64_t ssp_begin_mode = SSP_BEGIN_CARRY_ON;

/* The restart point of code built by clang: the callee-saved registers, the stack pointer and the
 * return address. Unlike setjmp it has no signal mask or pointer mangling to pay for. */
__asm__(
    ".pushsection .text\n"
    ".globl ssp_save_registers, ssp_load_registers\n"
    ".type ssp_save_registers, @function\n"
    "ssp_save_registers:\n"
    "  mov %rbx, 0(%rdi); mov %rbp, 8(%rdi); mov %r12, 16(%rdi)\n"
    "  mov %r13, 24(%rdi); mov %r14, 32(%rdi); mov %r15, 40(%rdi)\n"
    "  lea 8(%rsp), %rax; mov %rax, 48(%rdi)\n"
    "  mov (%rsp), %rax; mov %rax, 56(%rdi)\n"
    "  xor %eax, %eax; ret\n"
    ".size ssp_save_registers, . - ssp_save_registers\n"
    ".type ssp_load_registers, @function\n"
    "ssp_load_registers:\n"
    "  mov 0(%rdi), %rbx; mov 8(%rdi), %rbp; mov 16(%rdi), %r12\n"
    "  mov 24(%rdi), %r13; mov 32(%rdi), %r14; mov 40(%rdi), %r15\n"
    "  mov 48(%rdi), %rsp\n"
    "  mov $1, %eax; jmp *56(%rdi)\n"
    ".size ssp_load_registers, . - ssp_load_registers\n"
    ".popsection\n");

void ssp_begin_again(uint64_t flags) {
  if (*ssp_bell(SSP_BELL_STATUS) == SSP_STATUS_RETRY) {
    ssp_thread.state = 1;
    ssp_ring_begin(flags);
  } else {
    ssp_fallback_begin();
  }
}

int ssp_close(void) {
  const uint32_t state = ssp_thread.state;
  if (state == 0) {
    if (!ssp_simulated) ssp_die("ATOMIC_END with no open section");
    ssp_ring(SSP_BELL_END, 0); /* The simulator reports it, with the address. */
    return 0;
  }
  if ((state & SSP_STATE_DEPTH) > 1) {
    ssp_thread.state = state - 1;
    return 0;
  }
  bool rolled_back = false;
  if (state & SSP_STATE_ALLOCATOR) ssp_alloc_before_commit();
  if (state & SSP_STATE_FALLBACK)
    ssp_fallback_end(true);
  else
    rolled_back = ssp_commit_fails();
  if (state & SSP_STATE_ALLOCATOR) ssp_alloc_after_close(!rolled_back);
  return rolled_back;
}

void ssp_abort(void) {
  const uint32_t state = ssp_thread.state;
  if (!ssp_simulated)
    ssp_die(state ? "ATOMIC_ABORT cannot roll back natively: run this program under sspsim"
                  : "ATOMIC_ABORT with no open section");
  if (state & SSP_STATE_FALLBACK) {
    ssp_fallback_end(false);
  } else {
    ssp_thread.state = 0;
    ssp_ring(SSP_BELL_ABORT, 0);
  }
  if (state & SSP_STATE_ALLOCATOR) ssp_alloc_after_close(false);
}

int ssp_store_open(const volatile void* start, size_t size) {
  if (ssp_thread.state & SSP_STATE_FALLBACK) {
    ssp_fallback_log((uintptr_t)start, size);
    return 0;
  }
  ssp_thread.state = 1;
  ssp_ring_begin(0);
  return 1;
}

int ssp_store_close(const volatile void* start, size_t size) {
  if (!ssp_close()) return 0;
  ssp_begin_again(0);
  if (ssp_thread.state & SSP_STATE_FALLBACK) ssp_fallback_log((uintptr_t)start, size);
  return 1;
}

void* pm_memcpy(void* to, const void* from, size_t size) {
  SSP_ATOMICALLY(to, size, memcpy(to, from, size));
  return to;
}

void* pm_memmove(void* to, const void* from, size_t size) {
  SSP_ATOMICALLY(to, size, memmove(to, from, size));
  return to;
}

void* pm_memset(void* to, int byte, size_t size) {
  SSP_ATOMICALLY(to, size, memset(to, byte, size));
  return to;
}
