/* The fast paths behind ssp_isa.h's macros. Programs use nothing here by name. */
#ifndef SSP_INLINE_H
#define SSP_INLINE_H

#include <stddef.h>
#include <stdint.h>

#include "ssp_abi.h"

#ifdef __cplusplus
#include <new>
#include <type_traits>
extern "C" {
#endif

#define SSP_INLINE static inline __attribute__((always_inline, unused))

/* The nesting depth and the flags share a word, so that each fast path makes one test. */
#define SSP_STATE_DEPTH 0x3fffffffu
#define SSP_STATE_ALLOCATOR 0x40000000u /* The allocator has work to do at the close. */
#define SSP_STATE_FALLBACK 0x80000000u

struct ssp_thread_state {
  uint32_t state;
  void* restart[8];
};
extern __thread struct ssp_thread_state ssp_thread __attribute__((tls_model("initial-exec")));

extern int ssp_in_setup;
/* SSP_BEGIN_CARRY_ON, or zero while the program has a handler. */
extern uint64_t ssp_begin_mode;

/* Opens a section that END rolled back, in the way that its status asks for. */
void ssp_begin_again(uint64_t flags);
void ssp_abort(void);
/* END in any state. Returns nonzero if the section was rolled back and must run again. */
int ssp_close(void);
/* Prepares a store outside a hardware section. Returns nonzero if that opened a section. */
int ssp_store_open(const volatile void* start, size_t size);
/* Closes such a section. Returns nonzero if the store must be repeated, and this called again. */
int ssp_store_close(const volatile void* start, size_t size);

/* Each compiler gets the form of setjmp that it optimises safely. gcc models the control flow of
 * its builtin exactly, and does not raise -Wclobbered for it. clang keeps a value's stack slot
 * intact until the jump only in functions that call something marked returns_twice. */
#ifdef __clang__
int ssp_save_registers(void** restart) __attribute__((returns_twice));
void ssp_load_registers(void** restart) __attribute__((noreturn));
#define SSP_SAVE_RESTART() ssp_save_registers(ssp_thread.restart)
#define SSP_LOAD_RESTART() ssp_load_registers(ssp_thread.restart)
#else
#define SSP_SAVE_RESTART() __builtin_setjmp(ssp_thread.restart)
#define SSP_LOAD_RESTART() __builtin_longjmp(ssp_thread.restart, 1)
#endif

/* Out of line, since the builtin cannot jump within one function. */
static __attribute__((noinline, noreturn, cold, unused)) void ssp_restart(void) {
  SSP_LOAD_RESTART();
}

SSP_INLINE volatile uint64_t* ssp_bell(enum ssp_doorbell bell) {
  return (volatile uint64_t*)SSP_DOORBELL_BASE + bell;
}

SSP_INLINE void ssp_ring(enum ssp_doorbell bell, uint64_t value) {
  __asm__ __volatile__("mfence" ::: "memory");
  *ssp_bell(bell) = value;
  __asm__ __volatile__("mfence" ::: "memory");
}

SSP_INLINE void ssp_ring_begin(uint64_t flags) {
  ssp_ring(SSP_BELL_BEGIN, __atomic_load_n(&ssp_begin_mode, __ATOMIC_RELAXED) | flags);
}

#define SSP_BEGIN(flags)           \
  do {                             \
    if (ssp_thread.state++ == 0) { \
      if (SSP_SAVE_RESTART())      \
        ssp_begin_again(flags);    \
      else                         \
        ssp_ring_begin(flags);     \
    }                              \
  } while (0)

SSP_INLINE int ssp_commit_fails(void) {
  ssp_thread.state = 0;
  ssp_ring(SSP_BELL_END, 0);
  return *ssp_bell(SSP_BELL_STATUS) != SSP_STATUS_COMMITTED;
}

SSP_INLINE void ssp_end(void) {
  if (ssp_thread.state == 1 ? ssp_commit_fails() : ssp_close()) ssp_restart();
}

#define SSP_PASTE(first, second) first##second
#define SSP_JOIN(first, second) SSP_PASTE(first, second)
/* BEGIN as an expression, whose value is zero. */
#define SSP_BEGIN_BLOCK() \
  __extension__({         \
    SSP_BEGIN(0);         \
    0;                    \
  })

/* ATOMIC_ABORT() may have closed the section already. */
SSP_INLINE void ssp_end_block(const int* unused) {
  (void)unused;
  if (ssp_thread.state & SSP_STATE_DEPTH) ssp_end();
}

SSP_INLINE int ssp_in_hardware_section(void) { return (int32_t)ssp_thread.state > 0; }

/* Runs `action`, which writes [start, start + size), as an atomic store. */
#define SSP_ATOMICALLY(start, size, action)                 \
  do {                                                      \
    if (__builtin_expect(ssp_in_hardware_section(), 1)) {   \
      action;                                               \
    } else {                                                \
      const int ssp_alone_ = ssp_store_open(start, size);   \
      do {                                                  \
        action;                                             \
      } while (ssp_alone_ && ssp_store_close(start, size)); \
    }                                                       \
  } while (0)

#ifdef __cplusplus
}

template <class T>
constexpr bool ssp_copyable = std::is_assignable<T&, std::remove_cv_t<T>&>::value;

/* The value's type is not deduced, so NULL and braced lists convert as in an assignment. */
template <class T, std::enable_if_t<ssp_copyable<T>, int> = 0>
SSP_INLINE void ssp_store(T* to, std::remove_cv_t<T> value) {
  SSP_ATOMICALLY(to, sizeof(T), *to = value);
}

/* For types such as std::atomic, which accept only other types. */
template <class T, class Value, std::enable_if_t<!ssp_copyable<T>, int> = 0>
SSP_INLINE void ssp_store(T* to, Value value) {
  SSP_ATOMICALLY(to, sizeof(T), *to = value);
}

#define SSP_STORE(ptr, ...) ssp_store((ptr), __VA_ARGS__)

#define SSP_BLOCK(name)                                                                            \
  if (const int name __attribute__((cleanup(ssp_end_block), unused)) = SSP_BEGIN_BLOCK(); false) { \
  } else

[[noreturn]] SSP_INLINE void ssp_no_room() {
#ifdef __cpp_exceptions
  throw std::bad_alloc();
#else
  __builtin_abort();
#endif
}
#else
/* Only a `for` can declare a variable for the statement that follows it. */
#define SSP_BLOCK(name) \
  for (int name __attribute__((cleanup(ssp_end_block))) = SSP_BEGIN_BLOCK(); !name; name = 1)

#define SSP_STORE(ptr, ...)                                            \
  do {                                                                 \
    __extension__ __auto_type ssp_to_ = (ptr);                         \
    __typeof__(*ssp_to_) ssp_value_ = (__VA_ARGS__);                   \
    SSP_ATOMICALLY(ssp_to_, sizeof ssp_value_, *ssp_to_ = ssp_value_); \
  } while (0)
#endif

#endif
